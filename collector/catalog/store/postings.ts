/**
 * For each term, which entries of a segment have it. Terms that share their high bits share a bucket, which is one row.
 * A bucket is a run of lists, in little-endian 16-bit words: the term's low bits, a count, and then that many
 * offsets into the segment or, where that is smaller, a bitmap.
 */
import { TERM_BITS } from './search-terms.ts';

const OFFSET_BITS = 32 - TERM_BITS;
const LOW_BITS = 10;
const BITMAP_BYTES = 2 ** OFFSET_BITS / 8;
/** Long descriptions end a segment early, which bounds the memory that building it takes. */
const FULL_AT_POSTINGS = 2 ** TERM_BITS;

export const SEGMENT_SIZE = 2 ** OFFSET_BITS;
export const BUCKETS = 2 ** (TERM_BITS - LOW_BITS);

export const bucketOf = (term: number): number => term >>> LOW_BITS;
const lowBitsOf = (term: number): number => term % 2 ** LOW_BITS;
const bodyBytes = (count: number): number => Math.min(count * 2, BITMAP_BYTES);

function setBit(bitmap: Uint8Array, offset: number): void {
  bitmap[offset >>> 3]! |= 1 << (offset & 7);
}

/** `postings` are those of one term, in order. */
function encodeList(postings: Uint32Array): Buffer {
  const list = Buffer.allocUnsafe(4 + bodyBytes(postings.length)).fill(0);
  list.writeUInt16LE(lowBitsOf(postings[0]! >>> OFFSET_BITS), 0);
  list.writeUInt16LE(postings.length, 2);
  const isBitmap = bodyBytes(postings.length) === BITMAP_BYTES;
  for (let index = 0; index < postings.length; index++) {
    const offset = postings[index]! & (SEGMENT_SIZE - 1);
    if (isBitmap) setBit(list, 32 + offset);
    else list.writeUInt16LE(offset, 4 + index * 2);
  }
  return list;
}

/** Splits sorted `postings` into the runs that agree above their lowest `bits`. */
function* runsOf(postings: Uint32Array, bits: number): Generator<Uint32Array> {
  for (let start = 0, end = 0; start < postings.length; start = end) {
    while (end < postings.length && postings[end]! >>> bits === postings[start]! >>> bits) end++;
    yield postings.subarray(start, end);
  }
}

/** Unlike a plain buffer's, its pages go back to the system as soon as it is resized to nothing. */
const releasableBuffer = (bytes: number): ArrayBuffer => new ArrayBuffer(bytes, { maxByteLength: bytes });

export class SegmentBuilder {
  /** A posting is a term above an offset. There is room for one more entry when full, even if it has every term. */
  readonly #postings = new Uint32Array(releasableBuffer(4 * (FULL_AT_POSTINGS + 2 ** TERM_BITS)));
  /** For each term, one more than the last offset that had it. */
  readonly #seenAt = new Uint16Array(releasableBuffer(2 * 2 ** TERM_BITS));
  #length = 0;

  get isFull(): boolean {
    return this.#length >= FULL_AT_POSTINGS;
  }

  /** Offsets must not fall from one call to the next. */
  add(term: number, offset: number): void {
    if (this.#seenAt[term] === offset + 1) return;
    this.#seenAt[term] = offset + 1;
    this.#postings[this.#length++] = (term << OFFSET_BITS) | offset;
  }

  /** The buckets that are not empty. The builder is then spent. */
  *finish(): Generator<{ bucket: number; lists: Uint8Array }> {
    this.#seenAt.buffer.resize(0);
    for (const postings of runsOf(this.#postings.subarray(0, this.#length).sort(), OFFSET_BITS + LOW_BITS)) {
      const lists = Buffer.concat(Array.from(runsOf(postings, OFFSET_BITS), encodeList));
      yield { bucket: bucketOf(postings[0]! >>> OFFSET_BITS), lists };
    }
    this.#postings.buffer.resize(0);
  }
}

const BITS_SET = Uint8Array.from({ length: 256 }, (_, byte) => byte.toString(2).replaceAll('0', '').length);

/** A set of offsets into one segment, which starts with all of them. */
export class Candidates {
  readonly #bitmap = Buffer.allocUnsafe(BITMAP_BYTES).fill(0xff);
  count = SEGMENT_SIZE;

  /** Keeps those that have `term`, given its bucket. */
  narrow(term: number, bucket: Uint8Array | undefined): void {
    const having = readList(term, bucket ?? new Uint8Array());
    this.count = 0;
    for (let at = 0; at < BITMAP_BYTES; at++) this.count += BITS_SET[(this.#bitmap[at]! &= having[at]!)]!;
  }

  *offsets(): Generator<number> {
    for (let at = 0; at < BITMAP_BYTES; at++) {
      for (let bits = this.#bitmap[at]!; bits !== 0; bits &= bits - 1) yield at * 8 + 31 - Math.clz32(bits & -bits);
    }
  }
}

const scratch = new Uint8Array(BITMAP_BYTES);

/** The bitmap of `term`, valid until the next call. */
function readList(term: number, bucket: Uint8Array): Uint8Array {
  const word = (at: number): number => bucket[at]! | (bucket[at + 1]! << 8);
  scratch.fill(0);
  for (let at = 0; at < bucket.length; at += 4 + bodyBytes(word(at + 2))) {
    if (word(at) !== lowBitsOf(term)) continue;
    const bytes = bodyBytes(word(at + 2));
    if (bytes === BITMAP_BYTES) return bucket.subarray(at + 4, at + 4 + bytes);
    for (let index = 0; index < bytes; index += 2) setBit(scratch, word(at + 4 + index));
    break;
  }
  return scratch;
}
