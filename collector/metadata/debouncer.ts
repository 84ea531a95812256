import { Contest, type Candidate } from './contest.ts';
import type { ObservedEntry } from './entry.ts';
import { CONTESTED } from './fingerprints.ts';
import type { Shared } from './shared.ts';

const MAX_CANDIDATES_PER_KEY = 16;

/** One DataID's contests, each known by its key's slot. */
export class Debouncer {
  readonly #shared: Shared;
  readonly #contests = new Map<number, Contest>();

  constructor(shared: Shared) {
    this.#shared = shared;
  }

  get contests(): ReadonlyMap<number, Contest> {
    return this.#contests;
  }

  /** Notes a sight of a contested key, and returns false if the version is not among its candidates. */
  see(slot: number, versionLow: number, versionHigh: number): boolean {
    const shared = this.#shared;
    const contest = this.#contests.get(slot);
    const candidate = contest?.find(versionLow, versionHigh);
    if (contest === undefined || candidate === undefined) return false;
    candidate.entry.observedAtMs = shared.wallMs;
    if (candidate !== contest.latest) {
      contest.returnTo(candidate, shared.nowMs);
      shared.stats.debounced++;
    }
    return true;
  }

  /** A key that is contested already always has room, in place of its oldest candidate if need be. */
  hasRoom(slot: number): boolean {
    return this.#contests.has(slot) || this.#shared.contests < this.#shared.limits.maxPending;
  }

  add(slot: number, candidate: Candidate): Contest {
    const shared = this.#shared;
    let contest = this.#contests.get(slot);
    if (contest === undefined) {
      contest = new Contest(candidate, shared.nowMs);
      this.#contests.set(slot, contest);
      shared.keys.mark(slot, CONTESTED);
      shared.contests++;
    } else {
      const maxCandidates = shared.candidates < shared.limits.maxPending ? MAX_CANDIDATES_PER_KEY : 2;
      shared.candidates -= contest.candidates.length;
      contest.add(candidate, shared.nowMs, maxCandidates);
      shared.stats.debounced++;
    }
    shared.candidates += contest.candidates.length;
    return contest;
  }

  end(slot: number): void {
    const contest = this.#contests.get(slot);
    if (contest === undefined) return;
    this.#contests.delete(slot);
    this.#shared.contests--;
    this.#shared.candidates -= contest.candidates.length;
    this.#shared.keys.unmark(slot, CONTESTED);
  }

  /** Ends the contests that have an unwanted candidate, and returns how many. */
  endAll(isUnwanted: (entry: ObservedEntry) => boolean): number {
    const before = this.#contests.size;
    for (const [slot, contest] of this.#contests) {
      if (contest.candidates.some(({ entry }) => isUnwanted(entry))) this.end(slot);
    }
    return before - this.#contests.size;
  }
}
