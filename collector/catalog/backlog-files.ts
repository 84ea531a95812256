import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rm, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ObservedEntry } from '../metadata/entry.ts';

/** A file is a JSON array. Its name holds the format's version, the DataID and the number of entries. */
const FILE_NAME = /^v1-(\d+)-(\d+)-[\w-]+\.json$/;
const DISK_BLOCK_BYTES = 4096;

export interface BacklogFile {
  path: string;
  dataid: number;
  entries: number;
  bytes: number;
}

/** The part of the backlog that is on disk, where it takes no memory and outlives the process. */
export class BacklogFiles {
  readonly #folder: string;
  readonly #files = new Set<BacklogFile>();
  #bytes = 0;
  entries = 0;

  constructor(folder: string) {
    this.#folder = folder;
    for (const name of existsSync(folder) ? readdirSync(folder) : []) this.#note(name);
  }

  /** Whether `entries`, all of one DataID, fitted. */
  put(entries: ObservedEntry[], maxBytes: number): boolean {
    if (this.#bytes >= maxBytes) return false;
    const name = `v1-${entries[0]!.dataid}-${entries.length}-${randomUUID()}.json`;
    try {
      mkdirSync(this.#folder, { recursive: true });
      writeFileSync(join(this.#folder, name), JSON.stringify(entries));
    } catch {
      // A full disk is one more way not to fit.
      rm(join(this.#folder, name), () => {});
      return false;
    }
    this.#note(name);
    return true;
  }

  /** Files take turns, so that one that the database refuses holds up no other. */
  next(): BacklogFile | undefined {
    const [file] = this.#files;
    if (file !== undefined && this.#files.delete(file)) this.#files.add(file);
    return file;
  }

  /** Nothing if a crash cut the file short. */
  read({ path }: BacklogFile): ObservedEntry[] | undefined {
    try {
      return JSON.parse(readFileSync(path, 'utf8')) as ObservedEntry[];
    } catch {
      return undefined;
    }
  }

  remove(file: BacklogFile): void {
    if (!this.#files.delete(file)) return;
    this.#bytes -= file.bytes;
    this.entries -= file.entries;
    // Deleting can block for milliseconds. A file that stays is only written again after the next start.
    rm(file.path, () => {});
  }

  forget(dataid: number): void {
    for (const file of this.#files) if (file.dataid === dataid) this.remove(file);
  }

  #note(name: string): void {
    const parts = FILE_NAME.exec(name);
    if (parts === null) return;
    const path = join(this.#folder, name);
    const bytes = Math.max(DISK_BLOCK_BYTES, statSync(path).size);
    const file = { path, dataid: Number(parts[1]), entries: Number(parts[2]), bytes };
    this.#files.add(file);
    this.#bytes += bytes;
    this.entries += file.entries;
  }
}
