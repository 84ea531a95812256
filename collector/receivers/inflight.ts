import { Gauge, type Registry } from 'prom-client';
import type { Limits } from '../../contract/config.ts';
import { RequestError, tooLarge } from '../wire/request-error.ts';

/** Bounds the memory in bodies that are still arriving. Bytes count as they come, never as a sender announces them. */
export class InflightBudget {
  readonly #limits: () => Limits;
  #bytes = 0;

  constructor(limits: () => Limits, registry: Registry) {
    this.#limits = limits;
    const gauge: Gauge = new Gauge({
      name: 'metricmeta_inflight_bytes',
      help: 'Bytes of request bodies that are being received.',
      registers: [registry],
      collect: () => gauge.set(this.#bytes),
    });
  }

  /** Throws 413 if a body of this size could never be taken. */
  checkSize(bodyBytes: number): void {
    const limits = this.#limits();
    for (const key of ['max_body_bytes', 'max_inflight_bytes'] as const) {
      if (bodyBytes > limits[key]) throw tooLarge(`the body is over ${limits[key]} bytes (limits.${key})`);
    }
  }

  /** Takes room for `bytes` more of a body that has `heldBytes` already, or throws 413 or 429. */
  take(bytes: number, heldBytes: number): void {
    this.checkSize(heldBytes + bytes);
    const budget = this.#limits().max_inflight_bytes;
    // A large body must leave as much free as it holds, so that a few of them cannot shut out many small ones.
    const spare = this.#bytes === heldBytes ? 0 : heldBytes;
    if (this.#bytes + bytes + spare > budget) {
      const message = `too many bodies are arriving at once (limits.max_inflight_bytes is ${budget})`;
      throw new RequestError(429, message, { reason: 'inflight', retryAfterSec: 1 });
    }
    this.#bytes += bytes;
  }

  give(bytes: number): void {
    this.#bytes -= bytes;
  }
}
