import { ByteWriter } from './byte-writer.ts';
import { copyBytes, type Bytes } from './bytes.ts';
import { putVarint, varintSize } from './proto-writer.ts';

/** A copy reaches back less far than this; its offset has two bytes. */
export const COPY_REACH = 0x1_0000;
/** A position that no copy reaches. */
export const NOWHERE = -COPY_REACH;

const LENGTH_PREFIX_BYTES = 5;
const MAX_SHORT_LITERAL = 60;
const LONG_LITERAL_TAG = 63 << 2;
const MAX_COPY = 64;
/** What a copy of a single byte takes. */
const MAX_EXPANSION = 3;
/** Whole words are stored, of which the next write covers what is too much. */
const SPARE_BYTES = 16;

/**
 * Writes snappy's block format for a caller that knows where its data repeats, so nothing searches for matches.
 * https://github.com/google/snappy/blob/main/format_description.txt
 */
export class SnappyWriter {
  readonly #out = new ByteWriter();
  /** Offset of the next byte in the uncompressed stream. */
  position = 0;
  /** A copy is held back, since the next one often continues it. It began at this position, and ends at `position`. */
  #copyAt = 0;
  #copyDistance = 0;
  /** Offset of the tag of a literal that the next one may join, or -1. */
  #literalTagAt = -1;

  begin(): void {
    this.#out.clear().reserve(LENGTH_PREFIX_BYTES);
    this.position = this.#copyAt = this.#copyDistance = 0;
    this.#literalTagAt = -1;
  }

  /** Call before writing the next `length` bytes, in any mix of copies and literals. */
  makeRoom(length: number): void {
    this.#out.ensure(MAX_EXPANSION * (length + ((this.position - this.#copyAt) >> 6)) + SPARE_BYTES);
  }

  reaches(from: number): boolean {
    return this.position - from < COPY_REACH;
  }

  /** Where the last copy would go on reading. Another from here costs nothing. */
  get copySource(): number {
    return this.#copyAt < this.position ? this.position - this.#copyDistance : NOWHERE;
  }

  /** Repeats `length` bytes from the uncompressed offset `from`, which it must reach. */
  copy(from: number, length: number): void {
    const { position } = this;
    if (position - from !== this.#copyDistance) {
      this.#flushCopy();
      this.#copyDistance = position - from;
    }
    this.position = position + length;
  }

  literal(source: Bytes, start: number, end: number): void {
    if (start < end) copyBytes(source, start, end, this.#out, this.#beginLiteral(end - start));
  }

  /** Writes one to eight new bytes: the low ones of a little-endian pair of words. */
  literalWords(low: number, high: number, length: number): void {
    const at = this.#beginLiteral(length);
    const { view } = this.#out;
    view.setInt32(at, low, true);
    view.setInt32(at + 4, high, true);
  }

  /** Writes a protobuf tag of one byte, and a varint. */
  literalField(tag: number, value: number): void {
    const at = this.#beginLiteral(1 + varintSize(value));
    this.#out.bytes[at] = tag;
    putVarint(this.#out.bytes, at + 1, value);
  }

  /** Returns the offset at which the bytes belong. */
  #beginLiteral(length: number): number {
    this.#flushCopy();
    const out = this.#out;
    const tagAt = this.#literalTagAt;
    let at = out.length;
    if (tagAt >= 0 && at - tagAt + length <= MAX_SHORT_LITERAL + 1) {
      out.view.setUint8(tagAt, (at - tagAt + length - 2) << 2);
    } else if (length <= MAX_SHORT_LITERAL) {
      out.view.setUint8((this.#literalTagAt = at++), (length - 1) << 2);
    } else {
      out.view.setUint8(at, LONG_LITERAL_TAG);
      out.view.setUint32(at + 1, length - 1, true);
      at += 5;
      this.#literalTagAt = -1;
    }
    out.length = at + length;
    this.#copyAt = this.position += length;
    return at;
  }

  #flushCopy(): void {
    let length = this.position - this.#copyAt;
    if (length === 0) return;
    const out = this.#out;
    const { view } = out;
    const distance = this.#copyDistance;
    const longest = (distance << 8) | ((MAX_COPY - 1) << 2) | 2;
    let at = out.length;
    for (; length > MAX_COPY; length -= MAX_COPY, at = (at + 3) | 0) view.setInt32(at, longest, true);
    const isShort = length >= 4 && length < 12 && distance < 2048;
    const tag = isShort ? ((distance >> 8) << 5) | ((length - 4) << 2) | 1 : ((length - 1) << 2) | 2;
    view.setInt32(at, (distance << 8) | tag, true);
    out.length = at + (isShort ? 2 : 3);
    this.#copyAt = this.position;
    this.#literalTagAt = -1;
  }

  /** The finished block, which the caller owns. */
  finish(): Buffer {
    this.#flushCopy();
    const { bytes, length } = this.#out;
    const start = LENGTH_PREFIX_BYTES - varintSize(this.position);
    putVarint(bytes, start, this.position);
    return Buffer.from(bytes.subarray(start, length));
  }
}
