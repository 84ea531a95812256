/** Tars's field types, and how to write the few that an answer needs. */

export const Type = {
  Int8: 0,
  Int16: 1,
  Int32: 2,
  Int64: 3,
  Float: 4,
  Double: 5,
  ShortString: 6,
  LongString: 7,
  Map: 8,
  List: 9,
  StructBegin: 10,
  StructEnd: 11,
  Zero: 12,
  Bytes: 13,
} as const;

/** In place of a tag, this says that the tag is in the next byte. */
export const WIDE_TAG = 15;
/** A frame starts with its length, which counts these bytes too. */
export const LENGTH_BYTES = 4;

export function head(tag: number, type: number): Buffer {
  return Buffer.from(tag < WIDE_TAG ? [(tag << 4) | type] : [(WIDE_TAG << 4) | type, tag]);
}

function bigEndian(value: number, size: number): Buffer {
  const bytes = Buffer.allocUnsafe(8);
  bytes.writeBigInt64BE(BigInt(value));
  return bytes.subarray(8 - size);
}

export function int(tag: number, value: number): Buffer {
  if (value === 0) return head(tag, Type.Zero);
  // An integer type's number is the power of two that gives its size.
  let type: number = Type.Int8;
  while (type < Type.Int64 && Math.max(value, -value - 1) >= 2 ** (8 * 2 ** type - 1)) type++;
  return Buffer.concat([head(tag, type), bigEndian(value, 2 ** type)]);
}

export function string(tag: number, text: string): Buffer {
  const content = Buffer.from(text);
  const isShort = content.length <= 0xff;
  const type = isShort ? Type.ShortString : Type.LongString;
  return Buffer.concat([head(tag, type), bigEndian(content.length, isShort ? 1 : 4), content]);
}

export function bytes(tag: number, content: Buffer): Buffer {
  return Buffer.concat([head(tag, Type.Bytes), head(0, Type.Int8), int(0, content.length), content]);
}

/** Each key is a field with tag 0, and each value one with tag 1. */
export function map(tag: number, entries: readonly (readonly [key: Buffer, value: Buffer])[]): Buffer {
  return Buffer.concat([head(tag, Type.Map), int(0, entries.length), ...entries.flat()]);
}

export function stringMap(tag: number, values: Readonly<Record<string, string>>): Buffer {
  return map(
    tag,
    Object.entries(values).map(([key, value]) => [string(0, key), string(1, value)]),
  );
}

export function frame(fields: readonly Buffer[]): Buffer {
  const framed = Buffer.concat([bigEndian(0, LENGTH_BYTES), ...fields]);
  framed.writeUInt32BE(framed.length);
  return framed;
}
