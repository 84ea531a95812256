import type { ObservedEntry } from '../metadata/entry.ts';

/** Entries that wait for the database. DataIDs take turns, so that a large one delays no other. */
export class Backlog {
  readonly #queues = new Map<number, ObservedEntry[]>();
  readonly #overflowed = new Set<number>();
  size = 0;

  /** Gives the number of entries that did not fit. */
  add(entries: readonly ObservedEntry[], capacity: number): number {
    const taken = Math.max(0, Math.min(entries.length, capacity - this.size));
    for (const [index, entry] of entries.entries()) {
      if (index < taken) this.#queueOf(entry.dataid).push(entry);
      else this.#overflowed.add(entry.dataid);
    }
    this.size += taken;
    return entries.length - taken;
  }

  /** Hands the oldest entries of the next DataID to `write`, and forgets them once it has succeeded. */
  async writeNext(limit: number, write: (entries: ObservedEntry[]) => Promise<void>): Promise<void> {
    const [next] = this.#queues;
    if (next === undefined) return;
    const [dataid, queue] = next;
    this.#queues.delete(dataid);
    this.#queues.set(dataid, queue);

    const entries = queue.slice(0, limit);
    await write(entries);
    if (this.#queues.get(dataid) !== queue) return;
    this.size -= queue.splice(0, entries.length).length;
    if (queue.length === 0) this.#queues.delete(dataid);
  }

  /** The DataIDs that have lost entries since the last call. */
  takeOverflowed(): number[] {
    const dataids = [...this.#overflowed];
    this.#overflowed.clear();
    return dataids;
  }

  forget(dataid: number): void {
    this.size -= this.#queues.get(dataid)?.length ?? 0;
    this.#queues.delete(dataid);
    this.#overflowed.delete(dataid);
  }

  #queueOf(dataid: number): ObservedEntry[] {
    if (!this.#queues.has(dataid)) this.#queues.set(dataid, []);
    return this.#queues.get(dataid)!;
  }
}
