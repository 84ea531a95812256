import type { ObservedEntry } from '../metadata/entry.ts';
import { BacklogFiles } from './backlog-files.ts';

const ENTRIES_PER_WRITE = 500;
const MAX_IN_MEMORY = 5000;

export type DropReason = 'backlog_full' | 'backlog_damaged' | 'shutdown';
type Write = (entries: ObservedEntry[]) => Promise<void>;

export interface BacklogOptions {
  folder: string;
  maxBytes: () => number;
  onDrop: (reason: DropReason, entries: number) => void;
}

/** Entries that wait for the database: a few in memory, the rest on disk. They may be written in any order. */
export class Backlog {
  readonly #options: BacklogOptions;
  readonly #files: BacklogFiles;
  /** Each is of one DataID. */
  readonly #chunks = new Set<ObservedEntry[]>();
  readonly #incomplete = new Set<number>();
  #inMemory = 0;

  constructor(options: BacklogOptions) {
    this.#options = options;
    this.#files = new BacklogFiles(options.folder);
  }

  get size(): number {
    return this.#inMemory + this.#files.entries;
  }

  add(entries: readonly ObservedEntry[]): void {
    for (const [dataid, own] of Map.groupBy(entries, (entry) => entry.dataid)) {
      for (let start = 0; start < own.length; start += ENTRIES_PER_WRITE) {
        const chunk = own.slice(start, start + ENTRIES_PER_WRITE);
        if (this.#inMemory < MAX_IN_MEMORY) this.#hold(chunk);
        else if (!this.#files.put(chunk, this.#options.maxBytes())) this.#drop(dataid, 'backlog_full', chunk.length);
      }
    }
  }

  /** Hands some entries of one DataID to `write`, and forgets them once it has succeeded. */
  async writeNext(write: Write): Promise<void> {
    const [chunk] = this.#chunks;
    if (chunk === undefined) return this.#writeNextFile(write);
    await write(chunk);
    this.#release(chunk);
  }

  /** Moves to disk as much as fits there. */
  save(): void {
    for (const chunk of this.#chunks) if (this.#files.put(chunk, this.#options.maxBytes())) this.#release(chunk);
  }

  close(): void {
    this.save();
    if (this.#inMemory > 0) this.#options.onDrop('shutdown', this.#inMemory);
  }

  /** The DataIDs that have lost entries since the last call. */
  takeIncomplete(): number[] {
    const dataids = [...this.#incomplete];
    this.#incomplete.clear();
    return dataids;
  }

  forget(dataid: number): void {
    for (const chunk of this.#chunks) if (chunk[0]!.dataid === dataid) this.#release(chunk);
    this.#files.forget(dataid);
    this.#incomplete.delete(dataid);
  }

  async #writeNextFile(write: Write): Promise<void> {
    const file = this.#files.next();
    if (file === undefined) return;
    const entries = this.#files.read(file);
    if (entries === undefined) this.#drop(file.dataid, 'backlog_damaged', file.entries);
    else await write(entries);
    this.#files.remove(file);
  }

  #hold(chunk: ObservedEntry[]): void {
    this.#chunks.add(chunk);
    this.#inMemory += chunk.length;
  }

  #release(chunk: ObservedEntry[]): void {
    if (this.#chunks.delete(chunk)) this.#inMemory -= chunk.length;
  }

  #drop(dataid: number, reason: DropReason, entries: number): void {
    this.#incomplete.add(dataid);
    this.#options.onDrop(reason, entries);
  }
}
