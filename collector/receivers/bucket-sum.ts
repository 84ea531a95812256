import type { Distribution } from '../batch/builder.ts';

/** Adds up buckets that each hold their own count, in any order, into a histogram's running totals. Reusable. */
export class BucketSum {
  readonly #bounds: number[] = [];
  readonly #counts: number[] = [];
  #length = 0;
  /** Bounds that came out of order. Inserting each in its place would take quadratic time. */
  readonly #strays = new Map<number, number>();
  #total = 0;

  /** `bounds`, rising, appear in the result even if nothing falls in them. */
  begin(bounds: readonly number[] = []): this {
    this.#length = this.#total = 0;
    if (this.#strays.size > 0) this.#strays.clear();
    for (const bound of bounds) this.add(bound, 0);
    return this;
  }

  /** How many finite bounds there are so far. */
  get size(): number {
    return this.#length + this.#strays.size;
  }

  add(upperBound: number, count: number): void {
    this.#total += count;
    if (upperBound === Infinity) return;
    const bounds = this.#bounds;
    let low = 0;
    let high = this.#length;
    if (high === 0 || bounds[high - 1]! < upperBound) {
      bounds[high] = upperBound;
      this.#counts[this.#length++] = count;
      return;
    }
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (bounds[middle]! < upperBound) low = middle + 1;
      else high = middle;
    }
    if (bounds[low] === upperBound) this.#counts[low]! += count;
    else this.#strays.set(upperBound, (this.#strays.get(upperBound) ?? 0) + count);
  }

  /** Replaces the distribution's buckets, and sets its count to their total. */
  writeTo(distribution: Distribution): void {
    const { bounds, values } = distribution;
    // Every stray is below the last of the ordered bounds.
    const strays = this.#strays.size === 0 ? NO_BOUNDS : Float64Array.from(this.#strays.keys()).sort();
    let written = 0;
    let total = 0;
    for (let next = 0, nextStray = 0; next < this.#length; written++) {
      const isStray = nextStray < strays.length && strays[nextStray]! < this.#bounds[next]!;
      const bound = isStray ? strays[nextStray++]! : this.#bounds[next]!;
      total += isStray ? this.#strays.get(bound)! : this.#counts[next++]!;
      bounds[written] = bound;
      values[written] = total;
    }
    if (bounds.length > written) bounds.length = values.length = written;
    distribution.count = this.#total;
  }
}

const NO_BOUNDS = new Float64Array();
