import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import type { Logger } from 'pino';
import type { Address } from '../../contract/values.ts';

/** Node's default of 511 overflows when a stopped replica's senders all reconnect at once. */
const BACKLOG = 4096;

/** One port's server. */
export interface Listener {
  server: Server;
  /** Stops accepting, and resolves once the requests under way are answered. */
  close(): Promise<unknown>;
}

/** Returns the address in use, as `host:port`. */
export async function listen({ server }: Listener, key: string, address: Address, logger: Logger): Promise<string> {
  try {
    await once(server.listen({ ...address, backlog: BACKLOG }), 'listening');
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const cause = code === 'EADDRINUSE' ? 'another program is listening there' : message;
    throw new Error(`cannot listen on ${address.host}:${address.port} (listen.${key}): ${cause}`, { cause: error });
  }
  // Such as running out of descriptors, which costs one connection and must not end the process.
  server.on('error', ({ message }) => logger.error({ port: key, cause: message }, 'could not accept a connection'));
  const { family, address: host, port } = server.address() as AddressInfo;
  return family === 'IPv6' ? `[${host}]:${port}` : `${host}:${port}`;
}
