import {
  createSecureServer,
  createServer,
  type IncomingHttpHeaders,
  type ServerHttp2Session,
  type ServerHttp2Stream,
} from 'node:http2';
import type { Listener } from './listener.ts';
import type { ServerTls } from './tls.ts';

/** HTTP/2's default window of 64 KiB would cost a round trip for each part of a usual export. */
const WINDOW_BYTES = 1024 * 1024;
const IDLE_TIMEOUT_MS = 10 * 60_000;
const OPTIONS = { settings: { initialWindowSize: WINDOW_BYTES, maxConcurrentStreams: 256 } };
/** A stream takes kilobytes, and Node frees a closed one only when the turn of the event loop ends. */
const MAX_STREAMS = 8192;

export function http2Listener(
  onStream: (stream: ServerHttp2Stream, headers: IncomingHttpHeaders) => void,
  tls?: ServerTls,
): Listener {
  const server =
    tls === undefined ? createServer(OPTIONS) : tls.follow(createSecureServer({ ...OPTIONS, ...tls.options }));
  const sessions = new Set<ServerHttp2Session>();
  let allStreams = 0;
  server.on('session', (session: ServerHttp2Session) => {
    let ownStreams = 0;
    const onStreamFreed = (): void => {
      ownStreams--;
      allStreams--;
    };
    sessions.add(session);
    session.setLocalWindowSize(4 * WINDOW_BYTES);
    // Not `session.setTimeout`, whose timer keeps a closed session in memory until it runs out.
    const idle = setTimeout(() => session.close(), IDLE_TIMEOUT_MS).unref();
    session.on('stream', (stream, headers) => {
      // A sender that resets its stream is no fault of ours.
      stream.on('error', () => {});
      // Only a connection with more than its share is cut, so that a flood costs others nothing.
      if (allStreams >= MAX_STREAMS && ownStreams * sessions.size > MAX_STREAMS) return session.destroy();
      ownStreams++;
      allStreams++;
      stream.on('close', () => setImmediate(onStreamFreed));
      idle.refresh();
      onStream(stream, headers);
    });
    session.on('close', () => {
      clearTimeout(idle);
      sessions.delete(session);
    });
  });
  return {
    server,
    async close() {
      for (const session of sessions) session.close();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
