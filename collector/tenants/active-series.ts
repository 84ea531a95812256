import type { SeriesStatus } from '../../contract/admin.ts';

/** A series stays active for one to two of these after its last sample. */
const GENERATION_MS = 10 * 60_000;
/** The limit counts as biting for this long after a refusal. */
const BITING_MS = 2 * 60_000;
const INITIAL_SLOTS = 1024;
const TRACKED_METRICS = 64;
const REPORTED_METRICS = 5;

/** The series seen in one period, by their 32-bit hashes, in a table that is at most half full. */
class Generation {
  #slots = new Int32Array(INITIAL_SLOTS);
  #entries = 0;
  series = 0;
  /** Series by metric, by the Space-Saving method: exact for few metrics, and never too low for a large one. */
  readonly byMetric = new Map<string, number>();

  #slotOf(hash: number): number {
    const mask = this.#slots.length - 1;
    let slot = hash & mask;
    while (this.#slots[slot] !== 0 && this.#slots[slot] !== hash) slot = (slot + 1) & mask;
    return slot;
  }

  has(hash: number): boolean {
    return this.#slots[this.#slotOf(hash)] !== 0;
  }

  add(hash: number, series: number, metric: string): void {
    this.#slots[this.#slotOf(hash)] = hash;
    this.series += series;
    this.#count(metric, series);
    if (++this.#entries * 2 <= this.#slots.length) return;
    const old = this.#slots;
    this.#slots = new Int32Array(old.length * 2);
    for (const kept of old) if (kept !== 0) this.#slots[this.#slotOf(kept)] = kept;
  }

  #count(metric: string, series: number): void {
    let before = this.byMetric.get(metric);
    if (before === undefined && this.byMetric.size >= TRACKED_METRICS) {
      let smallest = '';
      for (const [name, count] of this.byMetric) if (count < (before ?? Infinity)) [smallest, before] = [name, count];
      this.byMetric.delete(smallest);
    }
    this.byMetric.set(metric, (before ?? 0) + series);
  }
}

/** Admits series up to a limit, and always those that are active. Memory is at most 32 bytes per allowed series. */
export class ActiveSeries {
  limit: number;
  #current = new Generation();
  #previous = new Generation();
  /** Series of the previous generation that the current one has not seen yet. */
  #lingering = 0;
  #rotatedMs: number;
  #refusedMs = -Infinity;
  #nowMs: number;

  constructor(limit: number, nowMs: number) {
    this.limit = limit;
    this.#rotatedMs = this.#nowMs = nowMs;
  }

  /** Call before each request's points, with a monotonic clock. */
  advanceTo(nowMs: number): void {
    this.#nowMs = nowMs;
    const elapsedMs = nowMs - this.#rotatedMs;
    if (elapsedMs < GENERATION_MS) return;
    this.#previous = elapsedMs < 2 * GENERATION_MS ? this.#current : new Generation();
    this.#current = new Generation();
    this.#lingering = this.#previous.series;
    this.#rotatedMs = nowMs;
  }

  get #active(): number {
    return this.#current.series + this.#lingering;
  }

  /** Whether a point is active already; most are, and need no more than this. */
  isCurrent(hash: number): boolean {
    return this.#current.has(hash || 1);
  }

  /** For a point that is not current. A histogram's `series` are admitted or refused together. */
  admit(hash: number, series: number, metric: string): boolean {
    if (this.#previous.has(hash || 1)) {
      this.#lingering = Math.max(0, this.#lingering - series);
    } else if (this.#active + series > this.limit) {
      this.#refusedMs = this.#nowMs;
      return false;
    }
    this.#current.add(hash || 1, series, metric);
    return true;
  }

  status(nowMs: number): SeriesStatus {
    this.advanceTo(nowMs);
    const status = { active: this.#active, limit: this.limit };
    if (nowMs - this.#refusedMs > BITING_MS) return status;
    const fuller = this.#previous.series > this.#current.series ? this.#previous : this.#current;
    const metrics = Array.from(fuller.byMetric, ([metric, series]) => ({ metric, series }));
    return { ...status, top_metrics: metrics.sort((a, b) => b.series - a.series).slice(0, REPORTED_METRICS) };
  }
}
