import type { Logger } from 'pino';
import { Counter, Gauge, type Registry } from 'prom-client';
import type { BackendConfig } from '../../contract/backend.ts';
import type { HttpClient } from '../outbound/client.ts';
import { release } from '../wire/bytes.ts';
import type { Encoder } from './encoder.ts';
import { ENCODERS, type WriteRequest } from './request.ts';
import { Turns } from './turns.ts';
import { judge, judgeExemplars, type Verdict } from './verdict.ts';

/** Bounds sockets and the memory in bodies. A tenant holds one at most, and none while it waits to retry. */
const MAX_REQUESTS = 64;
/** Fewer, so that tenants on which the backend hangs leave room for the others. */
const MAX_RETRIES = 48;
const DOWNGRADE_MS = 10 * 60_000;
const LOG_INTERVAL_MS = 30_000;

export type BackendClient = HttpClient<BackendConfig>;

export class BackendMetrics {
  readonly requests: Counter;
  readonly sentBytes: Counter;
  readonly up: Gauge;

  constructor(registry: Registry) {
    const common = { labelNames: ['backend'], registers: [registry] };
    this.requests = new Counter({
      ...common,
      name: 'metricmeta_backend_requests_total',
      help: 'Requests to a backend, by HTTP status, or `error` for no answer.',
      labelNames: ['backend', 'code'],
    });
    this.sentBytes = new Counter({
      ...common,
      name: 'metricmeta_backend_sent_bytes_total',
      help: 'Compressed bytes sent.',
    });
    this.up = new Gauge({
      ...common,
      name: 'metricmeta_backend_up',
      help: '0 while the last request must be retried, other than for 429.',
    });
  }
}

export interface BackendDependencies {
  logger: Logger;
  metrics: BackendMetrics;
  onRefusal: (dataid: number, backend: string, reason: string, message: string) => void;
}

/** One remote-write destination, as all its tenants share it. */
export class Backend {
  readonly name: string;
  client: BackendClient;
  readonly #dependencies: BackendDependencies;
  readonly #requests = new Turns(MAX_REQUESTS);
  readonly #retries = new Turns(MAX_RETRIES);
  readonly #loggedAtMs = new Map<string, number>();
  #version1UntilMs = 0;

  constructor(name: string, client: BackendClient, dependencies: BackendDependencies) {
    this.name = name;
    this.client = client;
    this.#dependencies = dependencies;
    dependencies.metrics.up.set({ backend: name }, 1);
  }

  get config(): BackendConfig {
    return this.client.config;
  }

  get encoder(): Encoder {
    return ENCODERS[performance.now() < this.#version1UntilMs ? 1 : this.config.protocol];
  }

  /** Requests under way finish on the old client, whose idle connections then time out. */
  replaceClient(client: BackendClient): void {
    this.client = client;
    this.#version1UntilMs = 0;
  }

  /** Runs `task` once fewer than the most requests are under way. */
  inTurn<T>(task: () => Promise<T>, isRetry: boolean): Promise<T> {
    return isRetry ? this.#retries.run(() => this.#requests.run(task)) : this.#requests.run(task);
  }

  async send(dataid: number, { encoder, body, samples, isExemplars }: WriteRequest): Promise<Verdict> {
    // Version 2 has no place for metadata without samples.
    if (samples === 0 && encoder.version === 2) return { kind: 'stored' };
    const { metrics, onRefusal } = this.#dependencies;
    const backend = this.name;
    const headers = { ...encoder.headers, 'content-encoding': 'snappy' };
    metrics.sentBytes.inc({ backend }, body.length);
    const reply = await this.client.post(dataid, headers, body, () => release(body));
    const code = 'status' in reply ? reply.status : 'error';
    const verdict = isExemplars ? judgeExemplars(reply, samples) : judge(reply, encoder.version, samples);
    metrics.requests.inc({ backend, code });
    metrics.up.set({ backend }, verdict.kind === 'retry' && code !== 429 ? 0 : 1);
    if (verdict.kind === 'stored') return verdict;

    if (verdict.kind === 'downgrade') this.#version1UntilMs = performance.now() + DOWNGRADE_MS;
    else onRefusal(dataid, backend, code === 'error' ? 'unreachable' : `http_${code}`, verdict.message);
    const isExemplarsLost = isExemplars && verdict.kind === 'partial';
    this.warn(dataid, isExemplarsLost ? EXEMPLARS_LOST : CONSEQUENCES[verdict.kind], verdict.message);
    return verdict;
  }

  /** Logs each kind of trouble once in a while, however often it happens. */
  warn(dataid: number, consequence: string, cause: string): void {
    const nowMs = performance.now();
    if (nowMs - (this.#loggedAtMs.get(consequence) ?? -Infinity) < LOG_INTERVAL_MS) return;
    this.#loggedAtMs.set(consequence, nowMs);
    this.#dependencies.logger.warn({ backend: this.name, dataid, cause }, consequence);
  }

  close(): void {
    this.client.close();
    this.#dependencies.metrics.up.remove({ backend: this.name });
  }
}

const EXEMPLARS_LOST = 'a backend refused exemplars that came without their samples; they are dropped';
const CONSEQUENCES: Record<Exclude<Verdict['kind'], 'stored'>, string> = {
  retry: 'a backend did not take a request; its samples stay in the spool and are retried',
  refused: 'a backend refused a request; it is resent in halves, and what still fails is dropped',
  too_large: 'a backend found a request too large; it is resent in halves. Lower max_samples_per_send',
  partial: 'a backend refused some samples, which are dropped',
  downgrade: 'a backend does not take remote write 2; sending version 1 for ten minutes',
};
