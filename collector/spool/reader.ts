import { closeSync, existsSync, fstatSync, openSync, readSync } from 'node:fs';
import { listSegments } from './layout.ts';
import type { Bookmark, Position } from './position.ts';
import { ALIGNMENT, HEADER_BYTES, peek, unframe, type SpoolRecord } from './record.ts';

/** One read returns about this much at most, unless a single record is larger. */
const WINDOW_BYTES = 2 * 1024 * 1024;
const READ_AHEAD_BYTES = 32 * 1024;

export interface ReadRange {
  from: Position;
  /** The sequence to stop before. Pass the log's end at most: a record past it may be half written. */
  until: number;
  /** Stops before a record that would pass this, unless it is the first. */
  maxSamples?: number;
}

/**
 * Reads a DataID's log straight from its files. It shares nothing with the writer, so a worker thread may use one.
 * It passes over damage; the first record's position then shows how much is missing.
 */
export class SpoolReader {
  readonly #shared = Buffer.allocUnsafeSlow(WINDOW_BYTES);
  /** Holds `#filled` bytes of the open segment, from `#windowStart`. */
  #window = this.#shared;
  #windowStart = 0;
  #filled = 0;

  /** Consecutive records, or none if the range has no intact one. They last until the next read, unless `isLasting`. */
  read(logDir: string, range: ReadRange): SpoolRecord[] {
    const { bookmark, sequence } = range.from;
    if (sequence >= range.until) return [];
    const records = bookmark !== undefined && existsSync(bookmark.segment) ? this.#readSegment(bookmark, range) : [];
    if (records.length > 0) return records;

    const segments = listSegments(logDir);
    const first = segments.findLastIndex(({ start }) => start.sequence <= sequence);
    for (const { path, start } of segments.slice(Math.max(first, 0))) {
      if (start.sequence >= range.until) break;
      const found = this.#readSegment({ segment: path, offset: 0 }, range);
      if (found.length > 0) return found;
    }
    return [];
  }

  /** A record too large for the shared window has memory of its own. */
  isLasting(record: SpoolRecord): boolean {
    return record.payload.buffer !== this.#shared.buffer;
  }

  #readSegment({ segment, offset }: Bookmark, { from, until, maxSamples = Infinity }: ReadRange): SpoolRecord[] {
    const records: SpoolRecord[] = [];
    const fd = openSync(segment, 'r');
    try {
      const segmentBytes = fstatSync(fd).size;
      let samples = 0;
      this.#moveWindow(offset, 0);
      while (offset + HEADER_BYTES <= segmentBytes) {
        const isFirst = records.length === 0;
        if (!this.#fill(fd, offset, HEADER_BYTES, isFirst)) break;
        const claim = peek(this.#window, offset - this.#windowStart);
        let record: SpoolRecord | undefined;
        if (claim !== undefined && offset + claim.size <= segmentBytes) {
          if (!isFirst && (claim.sequence >= until || samples + claim.samples > maxSamples)) break;
          if (!this.#fill(fd, offset, claim.size, isFirst)) break;
          record = unframe(this.#window, offset - this.#windowStart, { segment, offset: offset + claim.size });
        }
        if (record === undefined) {
          if (!isFirst) break;
          offset += ALIGNMENT;
          continue;
        }
        if (record.at.sequence >= until) break;
        if (record.at.sequence >= from.sequence) {
          records.push(record);
          samples += record.samples;
        }
        offset = record.next.bookmark!.offset;
      }
      return records;
    } finally {
      this.#window = this.#shared;
      closeSync(fd);
    }
  }

  #moveWindow(offset: number, bytesNeeded: number): void {
    this.#window = bytesNeeded > WINDOW_BYTES ? Buffer.allocUnsafeSlow(bytesNeeded) : this.#shared;
    this.#windowStart = offset;
    this.#filled = 0;
  }

  /** Brings `length` bytes at `offset` into the window. It may move only while no returned record lies in it. */
  #fill(fd: number, offset: number, length: number, mayMove: boolean): boolean {
    if (offset + length - this.#windowStart > this.#window.length) {
      if (!mayMove) return false;
      this.#moveWindow(offset, length);
    }
    const needed = offset + length - this.#windowStart;
    while (this.#filled < needed) {
      const wanted = Math.min(needed + READ_AHEAD_BYTES, this.#window.length) - this.#filled;
      const got = readSync(fd, this.#window, this.#filled, wanted, this.#windowStart + this.#filled);
      if (got === 0) return false;
      this.#filled += got;
    }
    return true;
  }
}
