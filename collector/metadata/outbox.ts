import type { ExportBatch } from './batch.ts';
import type { ObservedEntry } from './entry.ts';
import type { RotatingFilter } from './filter.ts';
import { QUEUED, REVISED, UNSENT } from './fingerprints.ts';
import type { Shared } from './shared.ts';
import { digestOf } from './version.ts';

/** One DataID's released versions that the outlet has yet to confirm: one for each key, known by the key's slot. */
export class Outbox {
  readonly #shared: Shared;
  readonly #filter: RotatingFilter;
  // An emptied map is replaced. A long-lived one keeps its outgrown tables, and the entries in them, until a full GC.
  #waiting = new Map<number, ObservedEntry>();
  #inFlight = new Map<number, ObservedEntry>();
  /** Whether the filter has been cleaned since the entries in flight were taken. */
  #wasCleaned = false;

  constructor(shared: Shared, filter: RotatingFilter) {
    this.#shared = shared;
    this.#filter = filter;
  }

  get size(): number {
    return this.#waiting.size;
  }

  /** A full filter holds the backlog until it rotates. */
  get sendable(): number {
    return this.size === 0 ? 0 : Math.min(this.size, this.#filter.room);
  }

  isWaiting(slot: number): boolean {
    return this.#waiting.has(slot);
  }

  get(slot: number): ObservedEntry | undefined {
    return this.#waiting.get(slot) ?? this.#inFlight.get(slot);
  }

  /** Replaces what waits for this key. Returns false if the outboxes are full. */
  put(slot: number, entry: ObservedEntry): boolean {
    const shared = this.#shared;
    if (!this.#waiting.has(slot)) {
      if (shared.queued >= shared.limits.maxPending) {
        this.#abandon(slot);
        return false;
      }
      shared.queued++;
    }
    this.#waiting.set(slot, entry);
    shared.keys.unmark(slot, UNSENT);
    shared.keys.mark(slot, QUEUED);
    shared.onQueued(shared.queued);
    return true;
  }

  /** Gives up on this key's entry: it is not sent, or, if it is in flight, not tried again. */
  withdraw(slot: number): void {
    if (this.get(slot) === undefined) return;
    this.#remove(slot);
    this.#abandon(slot);
  }

  /** Returns how many entries were withdrawn. */
  withdrawAll(isUnwanted: (entry: ObservedEntry) => boolean): number {
    let count = 0;
    for (const entries of [this.#waiting, this.#inFlight]) {
      for (const [slot, entry] of entries) {
        if (!isUnwanted(entry)) continue;
        this.withdraw(slot);
        count++;
      }
    }
    return count;
  }

  noteClean(): void {
    this.#wasCleaned = true;
  }

  /** Moves up to `count` entries into the batch. `confirm` or `restore` must follow before the next call. */
  take(count: number, batch: ExportBatch): void {
    this.#wasCleaned = false;
    for (const [slot, entry] of this.#waiting) {
      if (this.#inFlight.size >= count) return;
      const outcome = batch.add(entry);
      if (outcome === 'full') return;
      this.#remove(slot);
      if (outcome === 'added') {
        this.#inFlight.set(slot, entry);
      } else {
        // The slot stays settled, as trying again would end the same way.
        this.#shared.keys.unmark(slot, QUEUED);
        this.#shared.stats.drop('batch_bytes');
      }
    }
  }

  confirm(): void {
    const { keys } = this.#shared;
    for (const [slot, entry] of this.#inFlight) {
      // What was sent before a Clean must be sent again after it.
      if (!this.#wasCleaned) this.#filter.add(digestOf(entry), !keys.has(slot, REVISED));
      if (this.#waiting.has(slot)) {
        if (!this.#wasCleaned) keys.mark(slot, REVISED);
      } else {
        keys.unmark(slot, QUEUED | REVISED);
        if (this.#wasCleaned) keys.mark(slot, UNSENT);
      }
    }
    this.#inFlight = new Map();
  }

  /** Puts the entries in flight back, last in line, but for those that a newer version has overtaken. */
  restore(isOvertaken: (slot: number) => boolean): void {
    for (const [slot, entry] of this.#inFlight) {
      if (this.#waiting.has(slot)) continue;
      if (isOvertaken(slot)) this.#abandon(slot);
      else if (!this.put(slot, entry)) this.#shared.stats.drop('restore_capacity');
    }
    this.#inFlight = new Map();
  }

  #remove(slot: number): void {
    if (!this.#waiting.delete(slot)) return;
    this.#shared.queued--;
    if (this.#waiting.size === 0) this.#waiting = new Map();
  }

  /** Leaves the key unsettled, so that the next sight of it queues it again. */
  #abandon(slot: number): void {
    this.#inFlight.delete(slot);
    this.#shared.keys.unmark(slot, QUEUED);
    this.#shared.keys.mark(slot, UNSENT);
  }
}
