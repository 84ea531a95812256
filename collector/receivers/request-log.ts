import type { Logger } from 'pino';
import { Counter, Histogram, type Registry } from 'prom-client';
import { RequestError } from '../wire/request-error.ts';

/** Counts and times every answer, in HTTP's status codes whatever the transport. */
export class RequestLog {
  readonly #logger: Logger;
  readonly #requests: Counter;
  readonly #duration: Histogram;

  constructor(logger: Logger, registry: Registry) {
    this.#logger = logger;
    this.#requests = new Counter({
      name: 'metricmeta_requests_total',
      help: "Senders' requests, by the HTTP status of the answer or its equivalent.",
      labelNames: ['protocol', 'code'],
      registers: [registry],
    });
    this.#duration = new Histogram({
      name: 'metricmeta_request_duration_seconds',
      help: "Time from a request's headers to its answer.",
      labelNames: ['protocol'],
      buckets: [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5],
      registers: [registry],
    });
  }

  /** `startedMs` is from `performance.now`. */
  answered(protocol: string, code: number, startedMs: number): void {
    this.#requests.inc({ protocol, code });
    this.#duration.observe({ protocol }, (performance.now() - startedMs) / 1000);
  }

  /** What to tell the sender. Anything but a `RequestError` is our fault, and is logged rather than shown. */
  refusalFor(protocol: string, error: unknown): RequestError {
    if (error instanceof RequestError) {
      this.#logger.debug({ protocol, code: error.statusCode }, error.message);
      return error;
    }
    this.#logger.error({ protocol, err: error }, 'a request failed');
    return new RequestError(500, "internal error; the collector's log has the cause");
  }
}
