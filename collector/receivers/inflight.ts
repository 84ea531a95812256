import { Gauge, type Registry } from 'prom-client';
import type { Limits } from '../../contract/config.ts';
import { RequestError, tooLarge } from '../wire/request-error.ts';

/** A request takes some 10 KiB before any of its body has come, and one gRPC connection can start hundreds. */
const MAX_BODIES = 8192;

interface Usage {
  bodies: number;
  bytes: number;
}

/** One body's part of the budget. */
export interface Claim {
  /** Takes room for more of the body, or throws 413 or 429. */
  take(bytes: number): void;
  /** Counts memory that is in use already, as once the body is unpacked. */
  resize(bytes: number): void;
  /** Call once. */
  release(): void;
}

const busy = (cause: string): RequestError =>
  new RequestError(429, `too many bodies are arriving at once (${cause})`, { reason: 'inflight', retryAfterSec: 1 });

/**
 * Bounds the memory in bodies. Bytes count as they come, never as a sender announces them. An owner must leave as
 * much free as it holds, so that neither its large bodies nor its many slow ones shut out another's.
 */
export class InflightBudget {
  readonly #limits: () => Limits;
  readonly #total: Usage = { bodies: 0, bytes: 0 };
  readonly #byOwner = new Map<string, Usage>();

  constructor(limits: () => Limits, registry: Registry) {
    this.#limits = limits;
    const gauge: Gauge = new Gauge({
      name: 'metricmeta_inflight_bytes',
      help: 'Bytes of request bodies that are being received.',
      registers: [registry],
      collect: () => gauge.set(this.#total.bytes),
    });
  }

  /** Throws 413 if a body of this size could never be taken. */
  checkSize(bodyBytes: number): void {
    const limits = this.#limits();
    for (const key of ['max_body_bytes', 'max_inflight_bytes'] as const) {
      if (bodyBytes > limits[key]) throw tooLarge(`the body is over ${limits[key]} bytes (limits.${key})`);
    }
  }

  /** `owner` is the sender's token if that is known before the body, or else its address. Throws 429. */
  claim(owner: string): Claim {
    const total = this.#total;
    const own = this.#byOwner.get(owner) ?? { bodies: 0, bytes: 0 };
    if (total.bodies + own.bodies >= MAX_BODIES) throw busy(`at most ${MAX_BODIES}, and half of that for one sender`);
    this.#byOwner.set(owner, own);
    total.bodies++;
    own.bodies++;

    let heldBytes = 0;
    const resize = (bytes: number): void => {
      total.bytes += bytes - heldBytes;
      own.bytes += bytes - heldBytes;
      heldBytes = bytes;
    };
    return {
      resize,
      take: (bytes) => {
        this.checkSize(heldBytes + bytes);
        const budget = this.#limits().max_inflight_bytes;
        const spare = total.bytes === heldBytes ? 0 : own.bytes;
        if (total.bytes + bytes + spare > budget) throw busy(`limits.max_inflight_bytes is ${budget}`);
        resize(heldBytes + bytes);
      },
      release: () => {
        resize(0);
        total.bodies--;
        if (--own.bodies === 0) this.#byOwner.delete(owner);
      },
    };
  }
}
