import type { FastifyError, FastifyInstance, FastifyRequest } from 'fastify';
import { openApiDocument } from './openapi.ts';
import { servePage } from './page.ts';
import { parseBody, parseQuery } from './query.ts';
import type { ReadRoute } from './route.ts';

export interface ReadApiOptions {
  routes: ReadRoute[];
  /** The caller's DataID. It throws an error with a `statusCode` if there is none. */
  authenticate: (request: FastifyRequest, access: 'read' | 'write') => number;
}

const MAX_BODY_BYTES = 64 * 1024;

/** A fastify plugin for the read routes, their OpenAPI document and the web page. */
export async function readApi(app: FastifyInstance, { routes, authenticate }: ReadApiOptions): Promise<void> {
  app.addHook('onRequest', async (_request, reply) => {
    reply.headers({ 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' });
  });
  app.setErrorHandler((error: FastifyError, request, reply) => {
    const { statusCode } = error;
    const message = statusCode === 415 ? 'send JSON, with "Content-Type: application/json"' : error.message;
    if (statusCode === 401) reply.header('www-authenticate', 'Bearer');
    if (statusCode !== undefined) return reply.code(statusCode).send({ message });
    request.log.error({ err: error }, 'a read failed');
    return reply.code(500).send({ message: "the read failed; the collector's log says why" });
  });

  // No other type is taken, so a page of another origin cannot post without asking first.
  const parseJson = app.getDefaultJsonParser('error', 'error');
  app.addContentTypeParser(
    'application/json',
    { parseAs: 'string', bodyLimit: MAX_BODY_BYTES },
    (request, text, done) => {
      // Clients that always set the type set it on a DELETE too.
      if (text === '') done(null, undefined);
      else void parseJson(request, text as string, done);
    },
  );

  app.decorateRequest('dataid', 0);
  for (const route of routes) {
    app.route({
      method: route.method ?? 'GET',
      url: route.path,
      // Before any body is read.
      async onRequest(request) {
        request.setDecorator('dataid', authenticate(request, route.method === undefined ? 'read' : 'write'));
      },
      async handler(request, reply) {
        const query = parseQuery(route.query, request);
        const parameters = route.parameters?.parse(request.params) ?? {};
        const body = route.body === undefined ? {} : parseBody(route.body, request);
        const answer = await route.handle(request.getDecorator<number>('dataid'), query, parameters, body);
        return reply.type('application/json; charset=utf-8').send(answer);
      },
    });
  }
  app.get('/api/v1/openapi.json', async () => openApiDocument(routes));
  servePage(app);
}
