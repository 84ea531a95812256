import type { ObservedEntry } from './entry.ts';
import type { Limits } from './settings.ts';

/** A version of a key, with its hash as the fingerprint table holds it. */
export interface Candidate {
  readonly low: number;
  readonly high: number;
  readonly entry: ObservedEntry;
}

/** The debounce state of a key whose version has changed: the versions seen since, and which was seen last. */
export class Contest {
  readonly candidates: Candidate[];
  latest: Candidate;
  /** Set by a Clean: the next round takes the latest version as it is. */
  isForced = false;
  readonly #openedAtMs: number;
  #changedAtMs: number;
  #returnsSinceFlush = 0;

  constructor(first: Candidate, nowMs: number) {
    this.candidates = [first];
    this.latest = first;
    this.#openedAtMs = this.#changedAtMs = nowMs;
  }

  find(low: number, high: number): Candidate | undefined {
    for (const candidate of this.candidates) {
      if (candidate.low === low && candidate.high === high) return candidate;
    }
    return undefined;
  }

  /** Notes that a candidate other than the latest has been seen again. */
  returnTo(candidate: Candidate, nowMs: number): void {
    this.latest = candidate;
    this.#changedAtMs = nowMs;
    this.#returnsSinceFlush++;
  }

  /** Makes room, if need be, by forgetting the candidate that arrived first. */
  add(candidate: Candidate, nowMs: number, maxCandidates: number): void {
    if (this.candidates.length >= maxCandidates) this.candidates.shift();
    this.candidates.push(candidate);
    this.latest = candidate;
    this.#changedAtMs = nowMs;
  }

  /** Whether the latest version should be published. To be asked once per flush. */
  isRipe(nowMs: number, { debounceMs, maxWaitMs, roundTimeoutMs }: Limits, isKeyQueued: boolean): boolean {
    // With a debounce shorter than the senders' interval, each of two alternating versions would pass for stable.
    const isAlternating = this.#returnsSinceFlush >= 2;
    this.#returnsSinceFlush = 0;
    // The version before gets one round to go out. Replaced unconfirmed, it would be charged again on its return.
    const isOvertaking = isKeyQueued && nowMs - this.#openedAtMs < roundTimeoutMs;
    const isStable = !isAlternating && !isOvertaking && nowMs - this.#changedAtMs >= debounceMs;
    return isStable || this.isForced || nowMs - this.#openedAtMs >= maxWaitMs;
  }
}
