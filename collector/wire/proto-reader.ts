import { viewOf, type Bytes } from './bytes.ts';
import { malformed, type RequestError } from './request-error.ts';

export const Wire = { Varint: 0, Fixed64: 1, Delimited: 2, Fixed32: 5 } as const;

/** The key that precedes a field on the wire. A known field of another wire type counts as unknown. */
export function tag(field: number, wireType: number): number {
  return (field << 3) | wireType;
}

const TWO_TO_32 = 0x1_0000_0000;
const MAX_VARINT_BYTES = 10;
const MAX_TAG = 0x3fff_ffff;

/**
 * Reads protobuf in place. Methods take the `end` of the enclosing message and refuse to pass it.
 * https://protobuf.dev/programming-guides/encoding/
 */
export class ProtoReader implements Bytes {
  bytes: Buffer = Buffer.alloc(0);
  view: DataView = viewOf(this.bytes);
  pos = 0;
  /** Of the last `field`. */
  tag = 0;

  open(bytes: Buffer): this {
    this.bytes = bytes;
    this.view = viewOf(bytes);
    this.pos = 0;
    return this;
  }

  /**
   * Notes the tag of the field at `at`, moves to its content, and returns where it ends. A hot loop keeps that in a
   * variable of its own, so that finding the next field waits for one read of memory and not for four.
   */
  field(at: number, end: number): number {
    // Most fields have a tag of one byte, and then a length of one byte or a number of eight.
    if (at + 2 <= end) {
      const head = this.view.getUint16(at, true);
      const isShort = (head & 0x8087) === Wire.Delimited;
      const fieldEnd = isShort ? at + 2 + (head >> 8) : at + 9;
      if ((isShort || (head & 0x87) === Wire.Fixed64) && fieldEnd <= end && (head & 0x78) !== 0) {
        this.tag = head & 0x7f;
        this.pos = isShort ? at + 2 : at + 1;
        return fieldEnd;
      }
    }
    return this.#anyField(at, end);
  }

  #anyField(at: number, end: number): number {
    this.pos = at;
    const fieldTag = this.varint(end);
    // A longer tag is no field that is known here, and would make every tag a boxed number.
    this.tag = fieldTag <= MAX_TAG ? fieldTag | 0 : MAX_TAG;
    return this.enterNumbers(fieldTag, end);
  }

  /** An unsigned varint, or a field's tag. Exact up to 2^53. */
  varint(end: number): number {
    if (this.pos < end) {
      const first = this.bytes[this.pos]!;
      if (first < 0x80) {
        this.pos++;
        return first;
      }
      if (this.pos + 1 < end && this.bytes[this.pos + 1]! < 0x80) {
        this.pos += 2;
        return (first & 0x7f) | (this.bytes[this.pos - 1]! << 7);
      }
    }
    return this.#longVarint(end);
  }

  #longVarint(end: number): number {
    const { bytes, pos } = this;
    const last = Math.min(end, pos + MAX_VARINT_BYTES);
    let value = 0;
    for (let at = pos, scale = 1; at < last; at++, scale *= 0x80) {
      const byte = bytes[at]!;
      value += (byte & 0x7f) * scale;
      if (byte >= 0x80) continue;
      this.pos = at + 1;
      return value;
    }
    throw this.#broken('a number is cut short or too long');
  }

  /** A two's-complement varint, exact at any size. */
  bigInt64(end: number): bigint {
    const start = this.pos;
    const rough = this.varint(end);
    if (Number.isSafeInteger(rough)) return BigInt(rough);
    let value = 0n;
    for (let at = this.pos - 1; at >= start; at--) value = (value << 7n) | BigInt(this.bytes[at]! & 0x7f);
    return BigInt.asIntN(64, value);
  }

  /** A zigzag varint. */
  signedVarint(end: number): number {
    const zigzag = this.varint(end);
    return zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
  }

  /** Reads the length of a delimited field, stays at its first byte, and returns where it ends. */
  enter(end: number): number {
    const length = this.varint(end);
    if (length > end - this.pos) throw this.#broken('a field is longer than the message that holds it');
    return (this.pos + length) | 0;
  }

  /** Like `enter`, for a repeated number: a packed run of them, or just one. */
  enterNumbers(fieldTag: number, end: number): number {
    if ((fieldTag & 7) === Wire.Delimited && fieldTag >= 8) return this.enter(end);
    const start = this.pos;
    this.skip(fieldTag, end);
    const numberEnd = this.pos;
    this.pos = start;
    return numberEnd;
  }

  /** Steps over a delimited field and returns where its content starts; `pos` is then where it ends. */
  delimited(end: number): number {
    const fieldEnd = this.enter(end);
    const start = this.pos;
    this.pos = fieldEnd;
    return start;
  }

  string(end: number): string {
    return this.bytes.toString('utf8', this.delimited(end), this.pos);
  }

  /** Steps over `size` bytes and returns where they start. */
  fixed(size: number, end: number): number {
    if (size > end - this.pos) throw this.#broken('a number is cut short');
    this.pos += size;
    return this.pos - size;
  }

  double(end: number): number {
    return this.view.getFloat64(this.fixed(8, end), true);
  }

  fixed64(end: number): number {
    const at = this.fixed(8, end);
    return this.view.getUint32(at + 4, true) * TWO_TO_32 + this.view.getUint32(at, true);
  }

  signedFixed64(end: number): number {
    const at = this.fixed(8, end);
    return this.view.getInt32(at + 4, true) * TWO_TO_32 + this.view.getUint32(at, true);
  }

  /** A fixed64 of nanoseconds as whole milliseconds. A double cannot hold the nanoseconds, so they are never one. */
  nanosAsMillis(end: number): number {
    const at = this.fixed(8, end);
    const high = this.view.getUint32(at + 4, true);
    // 2^32 = 4294 × 10^6 + 967296
    return high * 4294 + Math.floor((high * 967_296 + this.view.getUint32(at, true)) / 1e6);
  }

  /** Steps over the value of a field whose tag was just read. */
  skip(fieldTag: number, end: number): void {
    if (fieldTag < 8) throw this.#broken('a field has the number 0');
    const wireType = fieldTag & 7;
    if (wireType === Wire.Delimited) this.pos = this.enter(end);
    else if (wireType === Wire.Varint) this.varint(end);
    else if (wireType === Wire.Fixed64) this.fixed(8, end);
    else if (wireType === Wire.Fixed32) this.fixed(4, end);
    else throw this.#broken(`a field has the unknown wire type ${wireType}`);
  }

  /** Moves to the content of the next delimited field with this tag and returns its end, or -1 at `end`. */
  seek(wanted: number, end: number): number {
    let at = this.pos;
    while (at < end) {
      at = this.field(at, end);
      if (this.tag === wanted) return at;
    }
    this.pos = at;
    return -1;
  }

  #broken(problem: string): RequestError {
    return malformed(`not valid protobuf: ${problem}, near byte ${this.pos}`);
  }
}
