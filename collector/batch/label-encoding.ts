/**
 * A label in the dictionary is a whole `labels` field of a remote-write 1 series, so forwarding only copies it:
 * 0x0a, length, then 0x0a, length, name and 0x12, length, value.
 */
import type { ByteWriter } from '../wire/byte-writer.ts';
import { putVarint, varintSize } from '../wire/proto-writer.ts';

const FIELD_1 = 0x0a;
const FIELD_2 = 0x12;
/** Names are written in whole words. */
const SPARE_BYTES = 3;

const fieldSize = (bytes: number): number => (bytes < 0x80 ? 2 : 1 + varintSize(bytes)) + bytes;

/** Appends a label but for its name and value, and returns where the name belongs. `markValue` must follow. */
export function reserveLabel(out: ByteWriter, nameBytes: number, valueBytes: number): number {
  const inner = fieldSize(nameBytes) + fieldSize(valueBytes);
  const bytes = fieldSize(inner);
  out.ensure(bytes + SPARE_BYTES);
  const at = out.length;
  out.length = at + bytes;
  if (inner >= 0x80) return putField(out, putField(out, at, FIELD_1, inner), FIELD_1, nameBytes);
  out.view.setInt32(at, FIELD_1 | (inner << 8) | (FIELD_1 << 16) | (nameBytes << 24), true);
  return at + 4;
}

/** Call once the name is written. Returns where the value belongs. */
export function markValue(out: ByteWriter, nameEnd: number, valueBytes: number): number {
  return putField(out, nameEnd, FIELD_2, valueBytes);
}

function putField({ bytes }: ByteWriter, at: number, tag: number, length: number): number {
  bytes[at] = tag;
  return putVarint(bytes, at + 1, length);
}

const NAME_KEY = Buffer.from('__name__').readBigInt64LE();

export const nameLabelSize = (valueBytes: number): number => fieldSize(fieldSize(8) + fieldSize(valueBytes));

/** Appends a `__name__` label but for its value, and returns where that belongs. */
export function reserveName(out: ByteWriter, valueBytes: number): number {
  const at = reserveLabel(out, 8, valueBytes);
  out.view.setBigInt64(at, NAME_KEY, true);
  return markValue(out, at + 8, valueBytes);
}

/** Finds the name and value inside encoded labels. Reused, so that finding them allocates nothing. */
export class LabelSpans {
  nameStart = 0;
  nameEnd = 0;
  valueStart = 0;

  locate(bytes: Uint8Array, labelStart: number): this {
    let at = labelStart + 1;
    while (bytes[at++]! >= 0x80);
    let nameBytes = 0;
    for (let shift = 0, byte = 0x80; byte >= 0x80; shift += 7) {
      byte = bytes[++at]!;
      nameBytes |= (byte & 0x7f) << shift;
    }
    this.nameStart = at + 1;
    this.nameEnd = this.nameStart + nameBytes;
    at = this.nameEnd + 1;
    while (bytes[at++]! >= 0x80);
    this.valueStart = at;
    return this;
  }
}
