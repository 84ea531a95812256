import { once } from 'node:events';
import type { Server } from 'node:https';
import { fastify, type FastifyError, type FastifyInstance, type FastifyReply, type HTTPMethods } from 'fastify';
import type { Logger } from 'pino';
import { RequestError } from '../wire/request-error.ts';
import type { Listener } from './listener.ts';
import type { ServerTls } from './tls.ts';

/** Longer than the minute for which proxies and SDKs keep a connection, so that it is they who close it. */
const KEEP_ALIVE_MS = 75_000;
const HEADERS_TIMEOUT_MS = 20_000;
/** A backstop behind `limits.body_timeout`, for a body that was refused and is only being dropped. */
const REQUEST_TIMEOUT_MS = 300_000;
const METHODS: HTTPMethods[] = ['GET', 'POST', 'PUT', 'DELETE'];

/** Routes validate with zod. Left to itself, Fastify would load JSON Schema compilers that take megabytes. */
function noCompiler(): never {
  throw new Error('routes take no JSON Schema');
}

function sendError(reply: FastifyReply, status: number, error: string): void {
  if (status === 401) void reply.header('www-authenticate', 'Bearer');
  void reply.code(status).send({ error });
}

/** An HTTP server with the routes that `addRoutes` gives it. Its errors never repeat a URL, which may hold a token. */
export async function httpListener(
  addRoutes: (app: FastifyInstance) => void,
  logger: Logger,
  tls?: ServerTls,
): Promise<Listener> {
  const app = fastify({
    ...(tls && { https: tls.options }),
    schemaController: { compilersFactory: { buildValidator: noCompiler, buildSerializer: noCompiler } },
    keepAliveTimeout: KEEP_ALIVE_MS,
    requestTimeout: REQUEST_TIMEOUT_MS,
    frameworkErrors: (_error, _request, reply) => sendError(reply, 400, 'the URL is not validly encoded'),
  }) as FastifyInstance;
  const { server } = app;
  server.headersTimeout = HEADERS_TIMEOUT_MS;
  tls?.follow(server as Server);

  app.setErrorHandler((error: FastifyError, _request, reply) => {
    const status = error.statusCode ?? 500;
    if (status === 500) logger.error({ err: error }, 'a request failed');
    if (error instanceof RequestError && error.retryAfterSec !== undefined)
      void reply.header('retry-after', error.retryAfterSec);
    sendError(reply, status, status === 500 ? "internal error; the collector's log has the cause" : error.message);
  });
  app.setNotFoundHandler(({ url }, reply) => {
    const allowed = METHODS.filter((method) => app.findRoute({ method, url }) !== null).join(', ');
    if (allowed === '') sendError(reply, 404, 'no such route');
    else sendError(reply.header('allow', allowed), 405, `this route takes ${allowed}`);
  });
  // Routes that take a body read it themselves, and no other request's body is parsed.
  app.removeAllContentTypeParsers();
  addRoutes(app);
  await app.ready();

  return {
    server,
    async close() {
      // A connection that is busy now becomes idle later, and would otherwise be kept alive.
      const sweep = setInterval(() => server.closeIdleConnections(), 20);
      await Promise.all([app.close(), server.listening && once(server.close(), 'close')]);
      clearInterval(sweep);
    },
  };
}
