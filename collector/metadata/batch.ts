import type { ObservedEntry } from './entry.ts';
import { jsonEntryOf } from './json.ts';
import type { Limits } from './settings.ts';
import { isLargerThan } from './version.ts';

/** More than the JSON of an entry without its strings. */
const JSON_FRAME_BYTES = 256;
/** A control character becomes `\u0001`. */
const MAX_ESCAPE_GROWTH = 6;

/** The entries of one call to the outlet. */
export class ExportBatch {
  readonly entries: ObservedEntry[] = [];
  readonly #limits: Limits;
  readonly #isRemote: boolean;
  readonly #jsonEntries: string[] = [];
  /** The opening bracket; each entry brings a comma or the closing one. */
  #jsonBytes = 1;

  constructor(limits: Limits, isRemote: boolean) {
    this.#limits = limits;
    this.#isRemote = isRemote;
  }

  get room(): number {
    return this.#limits.batchSize - this.entries.length;
  }

  /** The JSON array of a batch for a remote outlet. */
  get json(): string {
    return `[${this.#jsonEntries.join(',')}]`;
  }

  /** `oversize` means that the entry would fit no batch. */
  add(entry: ObservedEntry): 'added' | 'full' | 'oversize' {
    const { batchBytes } = this.#limits;
    if (this.#isRemote || isLargerThan(entry, (batchBytes - JSON_FRAME_BYTES) / MAX_ESCAPE_GROWTH)) {
      const json = JSON.stringify(jsonEntryOf(entry));
      const bytes = Buffer.byteLength(json) + 1;
      if (1 + bytes > batchBytes) return 'oversize';
      if (this.#jsonBytes + bytes > batchBytes) return 'full';
      this.#jsonEntries.push(json);
      this.#jsonBytes += bytes;
    }
    this.entries.push(entry);
    return 'added';
  }
}
