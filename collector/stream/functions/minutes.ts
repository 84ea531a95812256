import { STEP_MS } from '../../../contract/rollup-answers.ts';
import { State } from './state.ts';

export const startOf = (timeMs: number, spanMs: number): number => Math.floor(timeMs / spanMs) * spanMs;

/** One series' increments, by the minute that they belong to. */
export class Minutes {
  readonly states = new Map<number, State>();
  #startMs = NaN;
  #state: State | undefined;

  at(timeMs: number): State {
    if (timeMs >= this.#startMs && timeMs < this.#startMs + STEP_MS.minute) return this.#state!;
    this.#startMs = startOf(timeMs, STEP_MS.minute);
    this.#state = this.states.get(this.#startMs);
    if (this.#state === undefined) this.states.set(this.#startMs, (this.#state = new State()));
    return this.#state;
  }

  clear(): void {
    this.states.clear();
    this.#startMs = NaN;
    this.#state = undefined;
  }
}
