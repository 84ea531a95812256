/**
 * Requests to the API server. The client library supplies the address, TLS and credentials. Its own request layer is
 * not used, as it opens a connection for each request, sets no deadline and gives up watching after most errors.
 */
import http, { type IncomingMessage } from 'node:http';
import https, { type RequestOptions } from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import type { KubeConfig } from '@kubernetes/client-node';
import type { Counter } from 'prom-client';
import { Deadline } from '../deadline.ts';
import { exchange } from '../exchange.ts';
import { pause } from '../loop.ts';

const TIMEOUT_MS = 10_000;
/** A load balancer may forget an idle connection without a word. */
const IDLE_SOCKET_MS = 10_000;
const MOST_ATTEMPTS = 10;

export class KubeError extends Error {
  /** The HTTP status; 0 if there was no answer. */
  readonly code: number;
  /** The API server's own word for it, such as `NotFound`. A proxy in between gives none. */
  readonly reason: string | undefined;

  constructor(message: string, code: number, reason?: string) {
    super(message);
    this.code = code;
    this.reason = reason;
  }
}

export function isKubeError(error: unknown, ...reasons: string[]): error is KubeError {
  return error instanceof KubeError && reasons.includes(error.reason ?? '');
}

export interface Request {
  signal: AbortSignal;
  /** An array is sent as a JSON Patch. */
  body?: object;
  timeoutMs?: number;
}

/** JSON.parse quotes the text around an error, which may be a Secret's. */
function parseJson(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}

/** The API server gives whole seconds, when it sheds load or is shutting down. */
function retryAfterMs({ statusCode = 0, headers }: IncomingMessage): number | undefined {
  const seconds = headers['retry-after'] ?? '';
  return (statusCode === 429 || statusCode >= 500) && /^\d{1,6}$/.test(seconds) ? Number(seconds) * 1000 : undefined;
}

export class KubeClient {
  readonly #config: KubeConfig;
  readonly #requests: Counter<'method' | 'code'>;
  readonly #server: string;
  readonly #pool: http.Agent | undefined;

  constructor(config: KubeConfig, requests: Counter<'method' | 'code'>) {
    const cluster = config.getCurrentCluster();
    if (!cluster) throw new Error('the kubeconfig has no current context with a cluster');
    this.#config = config;
    this.#requests = requests;
    this.#server = cluster.server.replace(/\/$/, '');
    const { Agent } = this.#server.startsWith('http:') ? http : https;
    this.#pool = cluster.proxyUrl ? undefined : new Agent({ keepAlive: true, timeout: IDLE_SOCKET_MS });
  }

  /** Throws `KubeError`. */
  async send<Answer>(method: string, path: string, request: Request): Promise<Answer> {
    const deadline = new Deadline(request.timeoutMs ?? TIMEOUT_MS, request.signal);
    const { signal } = deadline;
    try {
      const answer = parseJson(await text(await this.#open(method, path, signal, request.body)));
      if (answer === undefined) throw new Error('the answer is not JSON');
      return answer as Answer;
    } catch (error) {
      throw explained(error, `${method} ${path}`, signal);
    } finally {
      deadline.clear();
    }
  }

  /** Undefined only if the API server itself says that there is no such object. */
  async find<Answer>(path: string, request: Request): Promise<Answer | undefined> {
    try {
      return await this.send<Answer>('GET', path, request);
    } catch (error) {
      if (isKubeError(error, 'NotFound')) return undefined;
      throw error;
    }
  }

  /** The events of a watch, until the server ends it. */
  async *stream<Event>(path: string, request: Request): AsyncGenerator<Event> {
    const { timeoutMs = TIMEOUT_MS } = request;
    const deadline = new Deadline(timeoutMs, request.signal);
    const { signal } = deadline;
    let input: IncomingMessage | undefined;
    try {
      input = await this.#open('GET', path, signal);
      // Waiting to be let in must not shorten the watch.
      deadline.reset(timeoutMs);
      for await (const line of createInterface({ input })) yield JSON.parse(line) as Event;
    } catch (error) {
      throw explained(error, `GET ${path}`, signal);
    } finally {
      input?.destroy();
      deadline.clear();
    }
  }

  /** Does as `Retry-After` says, for as long as the deadline allows. */
  async #open(method: string, path: string, signal: AbortSignal, body?: object): Promise<IncomingMessage> {
    for (let attempts = 1; ; attempts++) {
      const response = await this.#attempt(method, path, signal, body);
      const code = response.statusCode!;
      if (code < 300) return response;
      const status = parseJson(await text(response)) as { message?: string; reason?: string } | undefined;
      const waitMs = attempts < MOST_ATTEMPTS ? retryAfterMs(response) : undefined;
      if (waitMs !== undefined) await pause(waitMs, signal);
      if (waitMs !== undefined && !signal.aborted) continue;
      throw new KubeError(
        `${method} ${path}: ${code} ${status?.message ?? response.statusMessage}`,
        code,
        status?.reason,
      );
    }
  }

  async #attempt(method: string, path: string, signal: AbortSignal, body?: object): Promise<IncomingMessage> {
    const type = Array.isArray(body) ? 'application/json-patch+json' : 'application/json';
    const headers = { accept: 'application/json', 'content-type': type, 'user-agent': 'metricmeta-operator' };
    const options: RequestOptions = { method, headers, signal };
    await this.#config.applyToHTTPSOptions(options);
    options.agent = this.#pool ?? options.agent;

    let code = 0;
    try {
      const response = await exchange(this.#server + path, options, body);
      code = response.statusCode!;
      return response;
    } finally {
      this.#requests.inc({ method, code });
    }
  }
}

function explained(error: unknown, what: string, signal: AbortSignal): KubeError {
  if (error instanceof KubeError) return error;
  const { message, code } = (signal.aborted ? signal.reason : error) as NodeJS.ErrnoException;
  return new KubeError(`${what}: ${message || code}`, 0);
}
