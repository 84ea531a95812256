import { STEP_MS } from '../../../contract/rollup-answers.ts';
import { State } from './state.ts';

export const startOf = (timeMs: number, spanMs: number): number => Math.floor(timeMs / spanMs) * spanMs;

/** One series' increments, by the minute that they belong to. Most have one, which then allocates nothing. */
export class Minutes {
  readonly #first = new State();
  /** NaN while `#first` is unused. */
  #firstMs = NaN;
  #others: Map<number, State> | undefined;

  get size(): number {
    return Number(!Number.isNaN(this.#firstMs)) + (this.#others?.size ?? 0);
  }

  at(timeMs: number): State {
    if (timeMs >= this.#firstMs && timeMs < this.#firstMs + STEP_MS.minute) return this.#first;
    const startMs = startOf(timeMs, STEP_MS.minute);
    if (this.size === 0) {
      this.#firstMs = startMs;
      return this.#first;
    }
    return (this.#others ??= new Map<number, State>()).getOrInsertComputed(startMs, () => new State());
  }

  /** In the order of their first use. `visit` may delete. */
  forEach(visit: (state: State, startMs: number) => void): void {
    if (!Number.isNaN(this.#firstMs)) visit(this.#first, this.#firstMs);
    this.#others?.forEach(visit);
  }

  delete(startMs: number): void {
    if (startMs === this.#firstMs) this.#dropFirst();
    else this.#others?.delete(startMs);
  }

  /** Whoever still holds one of the states must not use it again. */
  clear(): void {
    this.#dropFirst();
    this.#others = undefined;
  }

  #dropFirst(): void {
    this.#first.reset();
    this.#firstMs = NaN;
  }
}
