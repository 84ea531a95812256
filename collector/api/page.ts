import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import type { FastifyInstance } from 'fastify';

/** dist/web, both from the build and from the sources. */
const FOLDER = new URL(import.meta.url.endsWith('.ts') ? '../../dist/web/' : '../../web/', import.meta.url);

const FILES = [
  { path: '/', file: 'index.html', type: 'text/html; charset=utf-8' },
  { path: '/assets/main.js', file: 'main.js', type: 'text/javascript; charset=utf-8' },
  { path: '/assets/main.css', file: 'main.css', type: 'text/css; charset=utf-8' },
  { path: '/assets/icon.svg', file: 'icon.svg', type: 'image/svg+xml' },
];

const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join('; ');

/** The page holds no data, so it needs no token. */
export function servePage(app: FastifyInstance): void {
  for (const { path, file, type } of FILES) {
    app.get(path, async (request, reply) => {
      const body = await readFile(new URL(file, FOLDER));
      const etag = `"${hash('sha256', body, 'base64url')}"`;
      reply.headers({
        etag,
        'cache-control': 'no-cache',
        'content-security-policy': CONTENT_SECURITY_POLICY,
        'referrer-policy': 'no-referrer',
      });
      return request.headers['if-none-match'] === etag ? reply.code(304).send() : reply.type(type).send(body);
    });
  }
}
