/**
 * A token bucket that holds one second's worth. It admits a request of any size while it is not in debt, so that a
 * request larger than the bucket is delayed rather than refused for ever.
 */
export class RateLimit {
  readonly perSecond: number;
  #available: number;
  #updatedMs: number;

  constructor(perSecond: number, nowMs: number) {
    this.perSecond = perSecond;
    this.#available = perSecond;
    this.#updatedMs = nowMs;
  }

  /** Whole seconds until a request is admitted; 0 if one is now. `nowMs` is from a monotonic clock. */
  waitSec(nowMs: number): number {
    this.#available = Math.min(this.perSecond, this.#available + ((nowMs - this.#updatedMs) / 1000) * this.perSecond);
    this.#updatedMs = nowMs;
    return this.#available >= 1 ? 0 : Math.ceil((1 - this.#available) / this.perSecond);
  }

  take(samples: number): void {
    this.#available -= samples;
  }
}
