import { ByteWriter } from './byte-writer.ts';
import { putVarint, varintSize } from './proto-writer.ts';

/** A copy reaches back less far than this; its offset has two bytes. */
export const COPY_REACH = 0x1_0000;

const LENGTH_PREFIX_BYTES = 5;
const MAX_SHORT_LITERAL = 60;
const LONG_LITERAL_TAG = 63 << 2;
const MAX_COPY = 64;

/**
 * Writes snappy's block format for a caller that knows where its data repeats, so nothing searches for matches.
 * https://github.com/google/snappy/blob/main/format_description.txt
 */
export class SnappyWriter {
  /** The compressed bytes, into which the caller writes each literal. */
  readonly out = new ByteWriter();
  /** Offset of the next byte in the uncompressed stream. */
  position = 0;
  /** A copy is held back, since the next one often continues it. */
  #copyDistance = 0;
  #copyLength = 0;
  /** Offset of the tag of a literal that the next one may join, or -1. */
  #literalTagAt = -1;

  begin(): void {
    this.out.clear().reserve(LENGTH_PREFIX_BYTES);
    this.position = 0;
    this.#copyLength = 0;
    this.#literalTagAt = -1;
  }

  /** Repeats `length` bytes from the uncompressed offset `from`, which must be within `COPY_REACH`. */
  copy(from: number, length: number): void {
    if (length === 0) return;
    const distance = this.position - from;
    if (distance !== this.#copyDistance) {
      if (this.#copyLength > 0) this.#flushCopy();
      this.#copyDistance = distance;
    }
    this.#copyLength += length;
    this.position += length;
  }

  /** Makes room for `length` new bytes and returns their offset in `out`. */
  literal(length: number): number {
    if (this.#copyLength > 0) this.#flushCopy();
    const out = this.out;
    this.position += length;
    if (length === 0) return out.length;

    const tagAt = this.#literalTagAt;
    if (tagAt >= 0 && out.length - tagAt - 1 + length <= MAX_SHORT_LITERAL) {
      out.bytes[tagAt]! += length << 2;
      return out.reserve(length);
    }
    if (length <= MAX_SHORT_LITERAL) {
      const at = out.reserve(1 + length);
      out.bytes[at] = (length - 1) << 2;
      this.#literalTagAt = at;
      return at + 1;
    }
    const at = out.reserve(5 + length);
    out.bytes[at] = LONG_LITERAL_TAG;
    out.view.setUint32(at + 1, length - 1, true);
    this.#literalTagAt = -1;
    return at + 5;
  }

  #flushCopy(): void {
    const out = this.out;
    const distance = this.#copyDistance;
    let length = this.#copyLength;
    out.ensure(3 * (length >> 6) + 4);
    const view = out.view;
    let at = out.length;
    // Each store writes a spare fourth byte, which the next one covers.
    for (; length > MAX_COPY; length -= MAX_COPY, at += 3) {
      view.setInt32(at, (distance << 8) | ((MAX_COPY - 1) << 2) | 2, true);
    }
    if (length >= 4 && length < 12 && distance < 2048) {
      view.setUint16(at, (distance << 8) | ((distance >> 8) << 5) | ((length - 4) << 2) | 1, true);
      out.length = at + 2;
    } else {
      view.setInt32(at, (distance << 8) | ((length - 1) << 2) | 2, true);
      out.length = at + 3;
    }
    this.#copyLength = 0;
    this.#literalTagAt = -1;
  }

  /** The finished block, which the caller owns. */
  finish(): Buffer {
    if (this.#copyLength > 0) this.#flushCopy();
    const start = LENGTH_PREFIX_BYTES - varintSize(this.position);
    putVarint(this.out.bytes, start, this.position);
    return Buffer.from(this.out.bytes.subarray(start, this.out.length));
  }
}
