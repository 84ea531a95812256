import type { IncomingHttpHeaders, IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import type { FastifyInstance, HTTPMethods } from 'fastify';
import type { RequestError } from '../wire/request-error.ts';
import { Body } from './body.ts';
import { addressOf, tokenOf } from './credentials.ts';
import type { Gateway } from './gateway.ts';
import { unpackerFor } from './unpack.ts';

export interface Answer {
  status: number;
  headers?: OutgoingHttpHeaders;
  body?: string | Uint8Array;
}

/** One way of pushing over HTTP. */
export interface PushRoute {
  /** Its name in metrics. */
  protocol: string;
  methods: HTTPMethods[];
  urls: string[];
  /** Checks the token, then reads the body. Throws a `RequestError` to refuse. */
  receive(push: Push): Promise<Answer>;
  /** Words a refusal in the protocol's own form, if that is not plain text. */
  refuse?(error: RequestError, push: Push): Answer;
}

/** A request whose body has not been read yet. */
export class Push {
  readonly #request: IncomingMessage;
  readonly #gateway: Gateway;
  readonly #body: Body;
  readonly method: string;
  /** With the query, which may hold a token: never log or repeat it. */
  readonly url: string;
  readonly headers: IncomingHttpHeaders;
  readonly token: string | undefined;
  /** `Content-Type` in lower case, without parameters. */
  readonly mediaType: string;

  constructor(request: IncomingMessage, body: Body, gateway: Gateway) {
    this.#body = body;
    this.#request = request;
    this.#gateway = gateway;
    this.method = request.method!;
    this.url = request.url!;
    this.headers = request.headers;
    this.token = tokenOf(this.headers, this.url);
    this.mediaType = (this.headers['content-type'] ?? '').replace(/;.*/, '').trim().toLowerCase();
  }

  get address(): string {
    return addressOf(this.#request.socket);
  }

  /** The unpacked body, which is gone once the request is answered. It counts against `token`'s share. */
  body(encoding = this.headers['content-encoding'], token = this.token): Promise<Buffer> {
    const gateway = this.#gateway;
    const unpack = unpackerFor(encoding, gateway.limits().max_body_bytes);
    gateway.inflight.checkSize(Number(this.headers['content-length'] ?? 0));
    return this.#body.read(unpack, token ?? this.address);
  }
}

export function inText(status: number, message: string, headers: OutgoingHttpHeaders = {}): Answer {
  const type = { 'content-type': 'text/plain; charset=utf-8', 'x-content-type-options': 'nosniff' };
  return { status, headers: { ...headers, ...type }, body: `${message}\n` };
}

async function answer(route: PushRoute, request: IncomingMessage, gateway: Gateway): Promise<Answer> {
  const body = new Body(request, gateway);
  const push = new Push(request, body, gateway);
  try {
    return await route.receive(push);
  } catch (caught) {
    const error = gateway.requests.refusalFor(route.protocol, caught);
    const refusal = route.refuse?.(error, push) ?? inText(error.statusCode, error.message);
    const headers: OutgoingHttpHeaders = { ...refusal.headers };
    if (error.retryAfterSec !== undefined) headers['retry-after'] = String(error.retryAfterSec);
    if (error.statusCode === 401) headers['www-authenticate'] = 'Bearer';
    if (error.statusCode === 408) headers.connection = 'close';
    return { ...refusal, headers };
  } finally {
    body.release();
  }
}

export function servePushRoutes(app: FastifyInstance, routes: readonly PushRoute[], gateway: Gateway): void {
  for (const route of routes) {
    for (const url of route.urls) {
      app.route({
        method: route.methods,
        url,
        // The first hook, so that nothing reads or judges the body before the route has checked the token.
        onRequest(request, reply) {
          const startedMs = performance.now();
          reply.hijack();
          void answer(route, request.raw, gateway).then(({ status, headers, body }) => {
            const response = reply.raw;
            // OTLP and remote write forbid a sender to retry a 408, and a slow body is worth sending again.
            response.statusCode = status === 408 ? 503 : status;
            for (const name in headers) response.setHeader(name, headers[name]!);
            response.end(body);
            gateway.requests.answered(route.protocol, status, startedMs);
          });
        },
        handler() {},
      });
    }
  }
}
