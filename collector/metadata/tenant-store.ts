import { randomInt } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Candidate, Contest } from './contest.ts';
import { Debouncer } from './debouncer.ts';
import type { Entry } from './entry.ts';
import { RotatingFilter } from './filter.ts';
import { CONTESTED, NO_SLOT, QUEUED, REVISED, UNSENT } from './fingerprints.ts';
import type { Observer } from './observer.ts';
import { Outbox } from './outbox.ts';
import { Quota } from './quota.ts';
import { Refusals } from './refusals.ts';
import { blocks, blocksMore, type Policy } from './settings.ts';
import type { Shared } from './shared.ts';
import { DROP_REASONS, type DropReason, type SkipReason } from './stats.ts';
import { digestOf, isLargerThan, isValid } from './version.ts';

const BLACKLIST = DROP_REASONS.indexOf('blacklist');
const CLOSED = DROP_REASONS.indexOf('closed');
const MAX_WAIT_FOR_ROOM_MS = 5000;

/**
 * Decides which of one DataID's versions are published. A key's first version is released at once, and a later one
 * when its contest ends. To release a version is to hand it to the listeners and to queue it for the outlet.
 */
export class TenantStore implements Observer {
  readonly filter: RotatingFilter;
  readonly outbox: Outbox;
  readonly debouncer: Debouncer;
  readonly refusals: Refusals;
  readonly quota = new Quota();
  readonly #shared: Shared;
  readonly #dataid: number;
  /** Part of every key, so that this store finds no slot of one that the DataID had before. */
  readonly #salt = randomInt(2 ** 32) | 0;
  #policy: Policy;
  #epoch: number;
  #isClosed = false;
  #isCleanedSinceRotation = false;

  constructor(shared: Shared, dataid: number, policy: Policy) {
    this.#shared = shared;
    this.#dataid = dataid;
    this.#policy = policy;
    this.#epoch = shared.keys.newEpoch();
    this.filter = new RotatingFilter(dataid, policy.filter, shared.filterBudget);
    this.outbox = new Outbox(shared, this.filter);
    this.debouncer = new Debouncer(shared);
    this.refusals = new Refusals(shared);
  }

  get policy(): Policy {
    return this.#policy;
  }

  prefetch(fingerprints: Int32Array, count: number): void {
    this.#shared.keys.prefetch(fingerprints, count);
  }

  isSettled(fingerprint: Int32Array): boolean {
    const { keys, stats } = this.#shared;
    if (this.#isClosed || this.#policy.blocked) {
      stats.dropped[this.#isClosed ? CLOSED : BLACKLIST]!++;
      return true;
    }
    const keyLow = fingerprint[0]!;
    const keyHigh = fingerprint[1]! ^ this.#salt;
    // A slot has no word for `keyLow`, so it is checked as part of the version.
    const versionLow = fingerprint[2]! ^ keyLow;
    const versionHigh = fingerprint[3]!;
    const slot = keys.find(keyLow, keyHigh);
    if (slot !== NO_SLOT) {
      const stamp = keys.stamp(slot);
      if ((stamp & ~(QUEUED | REVISED)) === this.#epoch && keys.holds(slot, versionLow, versionHigh)) {
        if ((stamp & QUEUED) === 0) stats.suppressed++;
        return true;
      }
      if ((stamp & CONTESTED) !== 0 && this.debouncer.see(slot, versionLow, versionHigh)) return true;
    }
    return this.refusals.repeat(keyHigh, versionLow, versionHigh);
  }

  observe(fingerprint: Int32Array, entry: Entry): void {
    const { keys } = this.#shared;
    const keyLow = fingerprint[0]!;
    const keyHigh = fingerprint[1]! ^ this.#salt;
    const low = fingerprint[2]! ^ keyLow;
    const high = fingerprint[3]!;
    const slot = keys.find(keyLow, keyHigh);
    const isChange = slot !== NO_SLOT && (keys.has(slot, CONTESTED) || !keys.holds(slot, low, high));

    const reason =
      this.#objectionTo(entry) ??
      (isChange ? this.#admitChange(slot, low, high, entry) : this.#admitReport(keyLow, keyHigh, low, high, entry));
    if (reason === undefined) return;
    this.refusals.add(keyHigh, low, high, reason, this.#retryAtMs(reason));
    if (isChange && reason !== 'blacklist' && reason !== 'closed') {
      // What waits for this key is now known to be out of date.
      this.debouncer.end(slot);
      if (this.outbox.isWaiting(slot)) this.outbox.withdraw(slot);
    }
  }

  skip(reason: SkipReason, count: number): void {
    this.#shared.stats.skipped[reason] += count;
  }

  /** Catches up with the shared reading of the clock. */
  advance(): void {
    const shared = this.#shared;
    this.refusals.expire();
    if (!this.filter.rotate(shared.nowMs, shared.limits.rotationMs)) return;
    shared.stats.rotations++;
    this.#isCleanedSinceRotation = false;
    this.#lookAgain();
  }

  /** Ends a contest by releasing its latest version, unless the outlet has that already. */
  decide(slot: number, contest: Contest): void {
    const { keys, stats } = this.#shared;
    const { latest } = contest;
    this.debouncer.end(slot);
    this.#reportNamesakes(slot, contest);
    const isWithOutlet = !keys.has(slot, QUEUED | UNSENT);
    if (keys.holds(slot, latest.low, latest.high)) {
      if (keys.has(slot, QUEUED) || (isWithOutlet && this.filter.has(digestOf(latest.entry)))) return;
    } else if (isWithOutlet && keys.epoch(slot) === this.#epoch) {
      keys.mark(slot, REVISED);
    }
    if (!this.#release(slot, latest)) stats.drop('pending_capacity');
  }

  restore(): void {
    this.outbox.restore((slot) => {
      const latest = this.debouncer.contests.get(slot)?.latest;
      return latest !== undefined && !this.#shared.keys.holds(slot, latest.low, latest.high);
    });
  }

  /** Forgets what has been published. What is pending stays, and goes out with the next round. */
  clean(): void {
    this.forgetPublished();
    this.#isCleanedSinceRotation = true;
    for (const contest of this.debouncer.contests.values()) contest.isForced = true;
    this.#shared.stats.forced += this.pending;
  }

  forgetPublished(): void {
    this.filter.clear();
    this.outbox.noteClean();
    this.#lookAgain();
  }

  /** Keys that wait for the debounce or for the outlet. */
  get pending(): number {
    let count = this.outbox.size;
    for (const slot of this.debouncer.contests.keys()) if (!this.outbox.isWaiting(slot)) count++;
    return count;
  }

  setPolicy(policy: Policy): void {
    const before = this.#policy;
    this.#policy = policy;
    this.filter.shape = policy.filter;
    this.refusals.liftAll();
    if (blocksMore(policy, before)) {
      const isBlocked = (entry: Entry): boolean =>
        entry.dataid === this.#dataid && blocks(policy, entry.metric, entry.name);
      this.#shared.handover.withdraw(isBlocked);
      this.#shared.stats.drop('blacklist', this.debouncer.endAll(isBlocked) + this.outbox.withdrawAll(isBlocked));
      this.#lookAgain();
    }
    // Blocking withdrew entries that the filter still takes for published.
    if (blocksMore(before, policy) || !isDeepStrictEqual(before.filter, policy.filter)) this.forgetPublished();
  }

  /** Refuses all that comes from now on. */
  close(): void {
    this.#isClosed = true;
  }

  /** Closes the store and gives back its share of all that is shared. */
  discard(reason: DropReason): void {
    this.close();
    this.#shared.stats.drop(reason, this.debouncer.endAll(() => true) + this.outbox.withdrawAll(() => true));
    this.filter.clear();
  }

  #objectionTo(entry: Entry): DropReason | undefined {
    if (this.#isClosed) return 'closed';
    if (blocks(this.#policy, entry.metric, entry.name)) return 'blacklist';
    if (entry.dataid !== this.#dataid || !isValid(entry)) return 'invalid';
    return isLargerThan(entry, this.#shared.limits.maxEntryBytes) ? 'entry_bytes' : undefined;
  }

  /** For a key that has no slot, or whose slot holds this version but is due for another look. */
  #admitReport(keyLow: number, keyHigh: number, low: number, high: number, entry: Entry): DropReason | undefined {
    const shared = this.#shared;
    const { keys } = shared;
    const found = keys.find(keyLow, keyHigh);
    const isUnsent = found !== NO_SLOT && keys.has(found, UNSENT);
    if (isUnsent && keys.epoch(found) === this.#epoch) {
      return this.outbox.put(found, shared.keep(entry)) ? undefined : 'pending_capacity';
    }
    if (found !== NO_SLOT && keys.has(found, QUEUED)) {
      // The outlet is behind, and the listeners must not conclude that the metric is gone.
      shared.handover.add(shared.keep(entry));
      keys.write(found, low, high, this.#epoch);
      return undefined;
    }

    const isPublished = !isUnsent && this.filter.has(digestOf(entry));
    const refusal = isPublished ? undefined : this.#charge();
    if (refusal !== undefined) return refusal;
    const slot = keys.claim(keyLow, keyHigh);
    if (isPublished) {
      if (slot !== NO_SLOT) keys.write(slot, low, high, this.#epoch);
      shared.stats.suppressed++;
      return undefined;
    }
    if (slot === NO_SLOT) return 'pending_capacity';
    if (found !== NO_SLOT && this.#isCleanedSinceRotation) shared.stats.forced++;
    keys.unmark(slot, REVISED);
    return this.#release(slot, { low, high, entry: shared.keep(entry) }) ? undefined : 'pending_capacity';
  }

  /** For another version of a known key. The filter cannot rule it out: after A → B → A it knows A, yet B is out. */
  #admitChange(slot: number, low: number, high: number, entry: Entry): DropReason | undefined {
    const shared = this.#shared;
    if (this.debouncer.see(slot, low, high)) return undefined;
    if (!this.debouncer.hasRoom(slot)) return 'pending_capacity';
    // A version is paid for once, however often the key returns to it.
    const isPaidFor = shared.keys.holds(slot, low, high) || this.filter.has(digestOf(entry));
    const refusal = isPaidFor ? undefined : this.#charge();
    if (refusal !== undefined) return refusal;
    this.#reportNamesakes(slot, this.debouncer.add(slot, { low, high, entry: shared.keep(entry) }));
    return undefined;
  }

  /**
   * Two original names that give one output name are two metrics, of which the debounce would only ever let one
   * through. The listeners are shown both, the latest last, so that the clash can be found.
   */
  #reportNamesakes(slot: number, contest: Contest): void {
    const { handover } = this.#shared;
    const latest = contest.latest.entry;
    const namesake = contest.candidates.findLast(({ entry }) => entry.name !== latest.name)?.entry;
    if (namesake === undefined && (this.outbox.get(slot) ?? latest).name === latest.name) return;
    // Copies, since a contest keeps changing its candidates' time of observation.
    if (namesake !== undefined) handover.add({ ...namesake });
    handover.add({ ...latest });
  }

  /** Charges one update, or says why there is no room for it. */
  #charge(): DropReason | undefined {
    const { nowMs, limits, quota } = this.#shared;
    if (this.filter.room <= 0) return 'bloom_capacity';
    if (this.quota.used(nowMs, limits.quotaWindowMs) >= this.#policy.maxUpdates) return 'dataid_circuit';
    if (quota.used(nowMs, limits.quotaWindowMs) >= limits.maxUpdates) return 'global_circuit';
    this.quota.charge(nowMs, limits.quotaWindowMs);
    quota.charge(nowMs, limits.quotaWindowMs);
    return undefined;
  }

  /** Returns false if only the listeners could be served. */
  #release(slot: number, { low, high, entry }: Candidate): boolean {
    this.#shared.keys.write(slot, low, high, this.#epoch);
    this.#shared.handover.add(entry);
    return this.outbox.put(slot, entry);
  }

  /** When a refusal may have lost its cause, other than by a rotation, a Clean or a change of the rules. */
  #retryAtMs(reason: DropReason): number {
    const { nowMs, limits, quota } = this.#shared;
    if (reason === 'pending_capacity') return nowMs + Math.min(limits.flushMs, MAX_WAIT_FOR_ROOM_MS);
    if (reason === 'global_circuit') return quota.closesAtMs(limits.quotaWindowMs);
    if (reason === 'dataid_circuit' && this.#policy.maxUpdates > 0) return this.quota.closesAtMs(limits.quotaWindowMs);
    // Another DataID's rotation may free the memory that this filter lacks.
    const isShortOfMemory = reason === 'bloom_capacity' && this.filter.used < this.filter.shape.capacity;
    return isShortOfMemory || reason === 'dataid_circuit' ? nowMs + limits.quotaWindowMs : Infinity;
  }

  #lookAgain(): void {
    this.#epoch = this.#shared.keys.newEpoch();
    this.refusals.liftFilter();
  }
}
