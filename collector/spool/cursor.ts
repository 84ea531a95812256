import { existsSync, readFileSync, rmSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import type { Position } from './position.ts';
import { SyncedFile } from './synced-file.ts';

/** Three little-endian doubles (sequence, samples, attempted sequence) and their CRC-32. */
const CHECKED_BYTES = 24;
const stored = Buffer.alloc(CHECKED_BYTES + 4);

/** How far one reader has come in one DataID's log. Move it through the log, which does the accounting. */
export class Cursor {
  readonly #path: string;
  readonly file: SyncedFile;
  position: Position;
  /** Records before this sequence may have reached the reader already. */
  attemptedUntil = 0;
  /** Whether the file lacks the latest position. */
  isUnsaved = true;

  /** A missing or damaged file leaves the cursor at `fallback`. */
  constructor(path: string, fallback: Position) {
    this.#path = path;
    this.position = fallback;
    const bytes = existsSync(path) ? readFileSync(path) : Buffer.alloc(0);
    if (
      bytes.length === stored.length &&
      crc32(bytes.subarray(0, CHECKED_BYTES)) === bytes.readUInt32LE(CHECKED_BYTES)
    ) {
      this.position = { sequence: bytes.readDoubleLE(0), samples: bytes.readDoubleLE(8) };
      this.attemptedUntil = bytes.readDoubleLE(16);
      this.isUnsaved = false;
    }
    this.file = new SyncedFile(path);
  }

  save(): void {
    stored.writeDoubleLE(this.position.sequence, 0);
    stored.writeDoubleLE(this.position.samples, 8);
    stored.writeDoubleLE(this.attemptedUntil, 16);
    stored.writeUInt32LE(crc32(stored.subarray(0, CHECKED_BYTES)), CHECKED_BYTES);
    this.isUnsaved = true;
    this.file.write([stored], 0);
    this.isUnsaved = false;
  }

  delete(): void {
    this.file.close();
    rmSync(this.#path, { force: true });
  }
}
