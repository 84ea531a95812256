import { RequestError } from '../../wire/request-error.ts';

/** How far ahead of the clock a time may be. */
export const MAX_LEAD_MS = 10_000;

/**
 * Times for Property samples, which arrive without one. A backend keeps one value per series and millisecond, so a
 * series that comes again within one, as from two processes on a host, is given the next.
 */
export class PropertyClock {
  /** By a series' hash, its latest time, counted from `#nowMs`. Two that hash alike only cost a millisecond. */
  #leadsMs = new Map<number, number>();
  #nowMs = 0;
  /** How far ahead of now the times given since the last `advanceTo` reach. */
  leadMs = 0;

  advanceTo(nowMs: number): void {
    this.leadMs = 0;
    const elapsedMs = nowMs - this.#nowMs;
    // A short step back is waited out. After a long one, times would stand still for as long.
    if (elapsedMs <= 0 && elapsedMs > -MAX_LEAD_MS) return;
    if (elapsedMs < 0) this.#leadsMs.clear();
    const stillAhead = new Map<number, number>();
    this.#leadsMs.forEach((leadMs, series) => leadMs >= elapsedMs && stillAhead.set(series, leadMs - elapsedMs));
    this.#leadsMs = stillAhead;
    this.#nowMs = nowMs;
  }

  timeFor(series: number): number {
    const leadMs = (this.#leadsMs.get(series) ?? -1) + 1;
    if (leadMs > MAX_LEAD_MS) {
      const message = 'one property is reported over 1000 times a second';
      throw new RequestError(429, message, { reason: 'rate_limit', retryAfterSec: 1 });
    }
    this.#leadsMs.set(series, leadMs);
    this.leadMs = Math.max(this.leadMs, leadMs);
    return this.#nowMs + leadMs;
  }
}
