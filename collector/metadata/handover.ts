import { Alarm, type Clock } from './clock.ts';
import type { ObservedEntry } from './entry.ts';

/** Gets each released version once, whatever becomes of the outlet. It may keep entries but not change them. */
export type RoundListener = (entries: ObservedEntry[]) => void;

const GATHER_MS = 100;
const SLICE_ENTRIES = 500;
const MAX_WAITING_SLICES = 8;

/** Passes released versions to the listeners, in order, and in slices so that requests are served in between. */
export class Handover {
  readonly #listeners: RoundListener[] = [];
  readonly #alarm: Alarm;
  #slices: ObservedEntry[][] = [];

  constructor(clock: Clock) {
    this.#alarm = new Alarm(clock, () => {
      this.#passSlice();
      if (this.#slices.length > 0) this.#alarm.set(0);
    });
  }

  listen(listener: RoundListener): void {
    this.#listeners.push(listener);
  }

  add(entry: ObservedEntry): void {
    if (this.#listeners.length === 0) return;
    const last = this.#slices.at(-1);
    if (last !== undefined && last.length < SLICE_ENTRIES) last.push(entry);
    else this.#slices.push([entry]);
    if (this.#slices.length > MAX_WAITING_SLICES) this.#passSlice();
    this.#alarm.set(this.#slices.length > 1 ? 0 : GATHER_MS);
  }

  withdraw(isUnwanted: (entry: ObservedEntry) => boolean): void {
    this.#slices = this.#slices
      .map((slice) => slice.filter((entry) => !isUnwanted(entry)))
      .filter((slice) => slice.length > 0);
  }

  /** Passes on all that waits, now. */
  finish(): void {
    this.#alarm.clear();
    while (this.#slices.length > 0) this.#passSlice();
  }

  #passSlice(): void {
    const slice = this.#slices.shift();
    if (slice !== undefined) for (const listener of this.#listeners) listener([...slice]);
  }
}
