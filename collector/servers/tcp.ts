import { createServer, type Socket } from 'node:net';
import { createServer as createSecureServer } from 'node:tls';
import type { Listener } from './listener.ts';
import type { ServerTls } from './tls.ts';

const IDLE_TIMEOUT_MS = 10 * 60_000;
const HANDSHAKE_TIMEOUT_MS = 20_000;
// Half-open, since a sender that has finished writing may still be waiting for its answers.
const OPTIONS = { allowHalfOpen: true, noDelay: true };

/** A protocol that speaks straight over a socket. */
export interface TcpService {
  /** Takes a connection, and returns the function that asks it to answer what is under way and then close. */
  serve(socket: Socket): () => void;
  /** Finishes at once whatever it has put off, and puts off nothing more. */
  drain(): Promise<unknown>;
}

export function tcpListener(service: TcpService, tls?: ServerTls): Listener {
  const finishers = new Set<() => void>();
  let isClosing = false;

  const onConnection = (socket: Socket): void => {
    // A sender that resets its connection is no fault of ours.
    socket.on('error', () => {}).setTimeout(IDLE_TIMEOUT_MS, () => socket.destroy());
    const finish = service.serve(socket);
    finishers.add(finish);
    socket.on('close', () => finishers.delete(finish));
    if (isClosing) finish();
  };
  const server =
    tls === undefined
      ? createServer(OPTIONS, onConnection)
      : tls
          .follow(createSecureServer({ ...OPTIONS, ...tls.options, handshakeTimeout: HANDSHAKE_TIMEOUT_MS }))
          .on('secureConnection', onConnection)
          .on('tlsClientError', (_error, socket) => socket.destroy());

  return {
    server,
    async close() {
      isClosing = true;
      const closed = new Promise((resolve) => server.close(resolve));
      for (const finish of finishers) finish();
      await Promise.all([service.drain(), closed]);
      // A sender may have hung up on a call that is not spooled yet.
      await service.drain();
    },
  };
}
