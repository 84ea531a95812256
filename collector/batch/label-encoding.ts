/**
 * A label in the dictionary is a whole `labels` field of a remote-write 1 series, so forwarding only copies it:
 * 0x0a, length, then 0x0a, length, name and 0x12, length, value.
 */
import type { ByteWriter } from '../wire/byte-writer.ts';
import { bytesOf, copyBytes, type Bytes } from '../wire/bytes.ts';
import { putVarint, varintSize } from '../wire/proto-writer.ts';

const FIELD_1 = 0x0a;
const FIELD_2 = 0x12;

/** Appends a label but for its value, and returns where the caller must put the value's bytes. */
export function reserveLabel(
  out: ByteWriter,
  name: Bytes,
  nameStart: number,
  nameEnd: number,
  valueBytes: number,
): number {
  const nameBytes = nameEnd - nameStart;
  const inner = 2 + varintSize(nameBytes) + nameBytes + varintSize(valueBytes) + valueBytes;
  let at = out.reserve(1 + varintSize(inner) + inner);
  const bytes = out.bytes;
  bytes[at] = FIELD_1;
  at = putVarint(bytes, at + 1, inner);
  bytes[at] = FIELD_1;
  at = putVarint(bytes, at + 1, nameBytes);
  copyBytes(name, nameStart, nameEnd, out, at);
  bytes[at + nameBytes] = FIELD_2;
  return putVarint(bytes, at + nameBytes + 1, valueBytes);
}

export const NAME_KEY = bytesOf(Buffer.from('__name__'));
/** Up to this length of name, both lengths in a `__name__` label take one byte, so its head has a fixed size. */
export const MAX_SHORT_NAME_BYTES = 115;
export const SHORT_NAME_HEAD_BYTES = 14;
const NAME_KEY_LOW = NAME_KEY.view.getInt32(0, true);
const NAME_KEY_HIGH = NAME_KEY.view.getInt32(4, true);

/** Makes a `__name__` label of a short name that already lies `SHORT_NAME_HEAD_BYTES` past the end of `out`. */
export function closeShortName(out: ByteWriter, nameBytes: number): void {
  const { view, length: at } = out;
  const inner = SHORT_NAME_HEAD_BYTES - 2 + nameBytes;
  view.setInt32(at, FIELD_1 | (inner << 8) | (FIELD_1 << 16) | (8 << 24), true);
  view.setInt32(at + 4, NAME_KEY_LOW, true);
  view.setInt32(at + 8, NAME_KEY_HIGH, true);
  view.setUint16(at + 12, FIELD_2 | (nameBytes << 8), true);
  out.length = at + SHORT_NAME_HEAD_BYTES + nameBytes;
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
