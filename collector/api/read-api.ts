import type { FastifyError, FastifyInstance, FastifyRequest } from 'fastify';
import { openApiDocument } from './openapi.ts';
import { servePage } from './page.ts';
import { parseQuery } from './query.ts';
import type { ReadRoute } from './route.ts';

export interface ReadApiOptions {
  routes: ReadRoute[];
  /** The caller's DataID. It throws an error with a `statusCode` if there is none. */
  authenticate: (request: FastifyRequest) => number;
}

/** A fastify plugin for the read routes, their OpenAPI document and the web page. */
export async function readApi(app: FastifyInstance, { routes, authenticate }: ReadApiOptions): Promise<void> {
  app.addHook('onRequest', async (_request, reply) => {
    reply.headers({ 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' });
  });
  app.setErrorHandler((error: FastifyError, request, reply) => {
    const { statusCode, message } = error;
    if (statusCode === 401) reply.header('www-authenticate', 'Bearer');
    if (statusCode !== undefined) return reply.code(statusCode).send({ message });
    request.log.error({ err: error }, 'a read failed');
    return reply.code(500).send({ message: "the read failed; the collector's log says why" });
  });

  for (const route of routes) {
    app.get(route.path, async (request, reply) => {
      const answer = await route.handle(authenticate(request), parseQuery(route.query, request));
      return reply.type('application/json; charset=utf-8').send(answer);
    });
  }
  app.get('/api/v1/openapi.json', async () => openApiDocument(routes));
  servePage(app);
}
