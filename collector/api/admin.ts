import { timingSafeEqual } from 'node:crypto';
import { Readable } from 'node:stream';
import type { FastifyInstance } from 'fastify';
import type { Registry } from 'prom-client';
import { z } from 'zod';
import {
  cleanRequestSchema,
  policyRequestSchema,
  purgeRequestSchema,
  type CollectorStatus,
  type ConfigStatus,
} from '../../contract/admin.ts';
import { tokenDigest } from '../../contract/tokens.ts';
import { ConfigError } from '../config/error.ts';
import { malformed, RequestError } from '../wire/request-error.ts';

/** What the admin port shows and does. */
export interface Admin {
  registry: Registry;
  adminToken(): string | undefined;
  isReady(): boolean;
  infoPage(): Iterable<string>;
  status(): CollectorStatus;
  /** Throws `ConfigError`. */
  offerPolicy(text: string): ConfigStatus;
  clean(dataid?: number): void;
  purge(dataid: number): Promise<void>;
}

const MAX_REMEMBERED_CLEANS = 100_000;
/** A ConfigMap's megabyte, with room for JSON's escapes. */
const MAX_POLICY_BYTES = 4 * 1024 * 1024;

function parse<Schema extends z.ZodType>(schema: Schema, body: unknown): z.output<Schema> {
  const { data, error } = schema.safeParse(body);
  if (error) throw malformed(z.prettifyError(error));
  return data;
}

export function serveAdmin(app: FastifyInstance, admin: Admin): void {
  app.get('/-/healthz', (_request, reply) => reply.send('ok\n'));
  app.get('/-/ready', (_request, reply) =>
    admin.isReady() ? reply.send('ready\n') : reply.code(503).send('not ready\n'),
  );
  app.get('/metrics', { exposeHeadRoute: false }, async (_request, reply) => {
    const own = await admin.registry.metrics();
    function* page(): Iterable<string> {
      yield own;
      yield* admin.infoPage();
    }
    return reply.type(admin.registry.contentType).send(Readable.from(page(), { objectMode: false }));
  });
  void app.register(async (guarded) => serveGuarded(guarded, admin), { prefix: '/admin' });
}

function serveGuarded(app: FastifyInstance, admin: Admin): void {
  // `curl -d` calls JSON a form, and the token already keeps other sites' forms out.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'string' }, app.getDefaultJsonParser('error', 'error'));

  app.addHook('onRequest', async ({ headers }) => {
    const expected = admin.adminToken();
    if (expected === undefined) throw new RequestError(403, 'the admin routes are off; set admin_token_file');
    const given = /^bearer (.*)$/i.exec(headers.authorization ?? '')?.[1] ?? '';
    if (!timingSafeEqual(Buffer.from(tokenDigest(given)), Buffer.from(tokenDigest(expected)))) {
      throw new RequestError(401, 'send the admin token as "Authorization: Bearer TOKEN"');
    }
  });

  app.get('/status', async () => admin.status());

  // Kept in memory only: after a restart the filters are empty, so a repeat has nothing to clean.
  const handledCleans = new Set<string>();
  app.post('/clean', async ({ body }) => {
    const { dataid, token } = parse(cleanRequestSchema, body);
    const key = tokenDigest(JSON.stringify([dataid, token]));
    if (handledCleans.has(key)) return { cleaned: false };
    if (handledCleans.size >= MAX_REMEMBERED_CLEANS) handledCleans.delete(handledCleans.values().next().value!);
    handledCleans.add(key);
    admin.clean(dataid);
    return { cleaned: true };
  });

  app.post('/purge', async ({ body }) => {
    await admin.purge(parse(purgeRequestSchema, body).dataid);
    return { purged: true };
  });

  app.put('/policy', { bodyLimit: MAX_POLICY_BYTES }, async ({ body }) => {
    try {
      return admin.offerPolicy(parse(policyRequestSchema, body).policy);
    } catch (error) {
      throw error instanceof ConfigError ? malformed(error.message) : error;
    }
  });
}
