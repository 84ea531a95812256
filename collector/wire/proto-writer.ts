import { ByteWriter } from './byte-writer.ts';

/** Bytes that `putVarint` takes for a safe integer. A negative one is written as a 64-bit two's complement. */
export function varintSize(value: number): number {
  if (value < 0x4000) return value < 0 ? 10 : 1 + Number(value >= 0x80);
  let size = 3;
  for (let limit = 0x20_0000; value >= limit; limit *= 0x80) size++;
  return size;
}

/** Writes a varint at `at` and returns the offset after it. */
export function putVarint(bytes: Uint8Array, at: number, value: number): number {
  if (value < 0 || value > 0x7fff_ffff) return putLongVarint(bytes, at, value);
  let rest = value | 0;
  for (; rest >= 0x80; rest >>= 7) bytes[at++] = rest | 0x80;
  bytes[at] = rest;
  return at + 1;
}

function putLongVarint(bytes: Uint8Array, at: number, value: number): number {
  let low = value >>> 0;
  let high = Math.floor(value / 0x1_0000_0000) >>> 0;
  while (high > 0 || low >= 0x80) {
    bytes[at++] = low | 0x80;
    low = ((low >>> 7) | (high << 25)) >>> 0;
    high >>>= 7;
  }
  bytes[at] = low;
  return at + 1;
}

/** Writes protobuf. Each method takes the field's whole tag. */
export class ProtoWriter extends ByteWriter {
  varint(value: number): void {
    this.ensure(10);
    this.length = putVarint(this.bytes, this.length, value);
  }

  signedVarint(value: number): void {
    this.varint(value < 0 ? -2 * value - 1 : 2 * value);
  }

  varintField(fieldTag: number, value: number): void {
    this.varint(fieldTag);
    this.varint(value);
  }

  doubleField(fieldTag: number, value: number): void {
    this.varint(fieldTag);
    const at = this.reserve(8);
    this.view.setFloat64(at, value, true);
  }

  /** A double by its low and high words, which keeps a NaN's bits. */
  bitsField(fieldTag: number, low: number, high: number): void {
    this.varint(fieldTag);
    const at = this.reserve(8);
    this.view.setUint32(at, low, true);
    this.view.setUint32(at + 4, high, true);
  }

  stringField(fieldTag: number, text: string): void {
    const start = this.begin(fieldTag);
    this.text(text);
    this.end(start);
  }

  /** Opens a delimited field; pass the result to `end` once its content is written. */
  begin(fieldTag: number): number {
    this.varint(fieldTag);
    return this.reserve(1) + 1;
  }

  end(start: number): void {
    const size = this.length - start;
    if (size < 0x80) {
      this.bytes[start - 1] = size;
      return;
    }
    // `begin` left one byte for the length, which suits most fields; a longer one moves up.
    const extra = varintSize(size) - 1;
    this.reserve(extra);
    this.bytes.copyWithin(start + extra, start, start + size);
    putVarint(this.bytes, start - 1, size);
  }
}
