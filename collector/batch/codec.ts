/** A Batch as bytes: 32-bit counts (the totals, text bytes, each column's length), the columns, then the text. */
import type { ByteWriter } from '../wire/byte-writer.ts';
import { bytesOf, copyBytes } from '../wire/bytes.ts';
import { FLOAT_COLUMNS, ID_COLUMNS, type Batch } from './batch.ts';
import type { Draft } from './draft.ts';

/** What a Batch counts besides its columns. */
export type Totals = Pick<Batch, 'samples' | 'forwardedPoints' | 'forwardedSamples'>;

const FORWARDED_POINTS_AT = 4;
const FORWARDED_SAMPLES_AT = 8;
const TEXT_BYTES_AT = 12;
const LENGTHS_AT = 16;
const align = (bytes: number): number => Math.ceil(bytes / 8) * 8;
const HEADER_BYTES = align(LENGTHS_AT + 4 * (FLOAT_COLUMNS.length + ID_COLUMNS.length));

export function encodedSize(draft: Draft): number {
  return align(HEADER_BYTES + draft.columns.reduce((sum, column) => sum + column.byteLength, draft.text.length));
}

export function encodeBatch(draft: Draft, totals: Totals, out: ByteWriter): Buffer {
  const size = encodedSize(draft);
  out.clear().reserve(size);
  const { bytes, view } = out;
  bytes.fill(0, 0, HEADER_BYTES).fill(0, size - 8, size);
  view.setUint32(0, totals.samples, true);
  view.setUint32(FORWARDED_POINTS_AT, totals.forwardedPoints, true);
  view.setUint32(FORWARDED_SAMPLES_AT, totals.forwardedSamples, true);
  view.setUint32(TEXT_BYTES_AT, draft.text.length, true);

  let at = HEADER_BYTES;
  let lengthAt = LENGTHS_AT;
  for (const group of draft.columns) {
    for (let column = 0; column < group.width; column++, lengthAt += 4) view.setUint32(lengthAt, group.length, true);
    group.copyTo(out, at);
    at += group.byteLength;
  }
  copyBytes(draft.text, 0, draft.text.length, out, at);
  return out.written;
}

export function forwardedSamplesOf(encoded: Buffer): number {
  return encoded.readUInt32LE(FORWARDED_SAMPLES_AT);
}

/** Changes an encoded Batch, in place, so that backends get none of it. */
export function withholdAll(encoded: Buffer): Buffer {
  return encoded.fill(0, FORWARDED_POINTS_AT, TEXT_BYTES_AT);
}

/** Copies nothing, so the Batch is valid only as long as `encoded`, which must start on a multiple of 8. */
export function decodeBatch(encoded: Buffer): Batch {
  const { buffer } = encoded;
  let at = encoded.byteOffset + HEADER_BYTES;
  let lengthAt = LENGTHS_AT;
  const nextLength = (itemBytes: number): number => {
    const length = encoded.readUInt32LE(lengthAt);
    lengthAt += 4;
    at += length * itemBytes;
    return length;
  };
  const floats = (): Float64Array => new Float64Array(buffer, at, nextLength(8));
  const ids = (): Uint32Array => new Uint32Array(buffer, at, nextLength(4));

  // Spelled out, in the order of the column lists, so that every Batch has one fixed shape for the optimiser.
  const [pointTimeMs, pointStartMs, values] = [floats(), floats(), floats()];
  return {
    pointTimeMs,
    pointStartMs,
    values,
    rowBound: floats(),
    exemplarValue: floats(),
    exemplarTimeMs: floats(),
    textStart: ids(),
    setStart: ids(),
    setLabels: ids(),
    setNameAt: ids(),
    setBoundAt: ids(),
    setService: ids(),
    setScopeName: ids(),
    familyName: ids(),
    familyOriginalName: ids(),
    familyUnit: ids(),
    familyDescription: ids(),
    familyMeaning: ids(),
    familyIntervalMs: ids(),
    shapeStart: ids(),
    rowPart: ids(),
    rowLabel: ids(),
    pointFamily: ids(),
    pointSet: ids(),
    pointShape: ids(),
    pointValue: ids(),
    exemplarSample: ids(),
    exemplarSet: ids(),
    text: bytesOf(Buffer.from(buffer, at, encoded.readUInt32LE(TEXT_BYTES_AT))),
    valueBits: new Uint32Array(buffer, values.byteOffset, values.length * 2),
    samples: encoded.readUInt32LE(0),
    forwardedPoints: encoded.readUInt32LE(FORWARDED_POINTS_AT),
    forwardedSamples: forwardedSamplesOf(encoded),
  };
}
