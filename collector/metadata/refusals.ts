import { CODE_BITS, NO_SLOT } from './fingerprints.ts';
import type { Shared } from './shared.ts';
import { DROP_REASONS, type DropReason } from './stats.ts';

const THROTTLES = ['dataid_circuit', 'global_circuit', 'bloom_capacity', 'pending_capacity'] as const;
export type Throttle = (typeof THROTTLES)[number];

/** The versions that one DataID has had refused, so that refusing them again costs one probe. */
export class Refusals {
  readonly #shared: Shared;
  #epoch: number;
  #expiresAtMs = Infinity;
  #isEmpty = true;
  #throttle: Throttle | undefined;
  #throttledUntilMs = 0;

  constructor(shared: Shared) {
    this.#shared = shared;
    this.#epoch = shared.refusals.newEpoch();
  }

  /** Why metadata is being held back. It outlasts the refusals by a window, or it would flap between two requests. */
  get throttle(): Throttle | undefined {
    return this.#shared.nowMs < this.#throttledUntilMs ? this.#throttle : undefined;
  }

  /** Counts the drop and returns true if this version's refusal still stands. */
  repeat(keyHigh: number, versionLow: number, versionHigh: number): boolean {
    if (this.#isEmpty) return false;
    const table = this.#shared.refusals;
    const slot = table.find(versionLow, keyHigh ^ versionHigh);
    if (slot === NO_SLOT || table.epoch(slot) !== this.#epoch) return false;
    if (!table.holds(slot, versionLow, versionHigh)) return false;
    this.#shared.stats.dropped[table.stamp(slot) & CODE_BITS]!++;
    return true;
  }

  /** Counts the drop, and refuses this version until `untilMs` at the latest. */
  add(keyHigh: number, versionLow: number, versionHigh: number, reason: DropReason, untilMs: number): void {
    const { refusals: table, stats, limits } = this.#shared;
    stats.drop(reason);
    const slot = table.claim(versionLow, keyHigh ^ versionHigh);
    table.write(slot, versionLow, versionHigh, this.#epoch);
    table.unmark(slot, CODE_BITS);
    table.mark(slot, DROP_REASONS.indexOf(reason));
    this.#isEmpty = false;
    this.#expiresAtMs = Math.min(this.#expiresAtMs, untilMs);

    const throttle = THROTTLES.find((throttle) => throttle === reason);
    if (throttle === undefined) return;
    this.#throttle = throttle;
    this.#throttledUntilMs = untilMs + limits.quotaWindowMs;
  }

  expire(): void {
    if (this.#shared.nowMs >= this.#expiresAtMs) this.#lookAgain();
  }

  /** For when the filter has been emptied, in part or whole. */
  liftFilter(): void {
    if (this.#throttle === 'bloom_capacity') this.#throttle = undefined;
    this.#lookAgain();
  }

  /** For when the rules have changed. */
  liftAll(): void {
    this.#throttle = undefined;
    this.#lookAgain();
  }

  #lookAgain(): void {
    if (this.#isEmpty) return;
    this.#epoch = this.#shared.refusals.newEpoch();
    this.#expiresAtMs = Infinity;
    this.#isEmpty = true;
  }
}
