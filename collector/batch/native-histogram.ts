/** A native histogram is kept as remote write's `Histogram` message, less its timestamp. Both versions share it. */
import { tag, Wire } from '../wire/proto-reader.ts';
import type { ProtoWriter } from '../wire/proto-writer.ts';
import { STALE_HIGH, STALE_LOW } from './batch.ts';

export const HistogramField = {
  Count: tag(1, Wire.Varint),
  Sum: tag(3, Wire.Fixed64),
  Schema: tag(4, Wire.Varint),
  ZeroThreshold: tag(5, Wire.Fixed64),
  ZeroCount: tag(6, Wire.Varint),
  NegativeSpans: tag(8, Wire.Delimited),
  NegativeDeltas: tag(9, Wire.Delimited),
  PositiveSpans: tag(11, Wire.Delimited),
  PositiveDeltas: tag(12, Wire.Delimited),
  ResetHint: tag(14, Wire.Varint),
  Timestamp: tag(15, Wire.Varint),
} as const;

const SPAN_OFFSET = tag(1, Wire.Varint);
const SPAN_LENGTH = tag(2, Wire.Varint);
const RESET_HINT_GAUGE = 3;
/** A span costs about as much as this many empty buckets. */
const MAX_GAP_IN_SPAN = 2;

export const MIN_SCHEMA = -4;
export const MAX_SCHEMA = 8;

/** Consecutive buckets; bucket `i` ends at 2^(i × 2^-schema). */
export interface NativeBuckets {
  firstIndex: number;
  counts: number[];
}

export interface NativeHistogram {
  schema: number;
  count: number;
  sum: number;
  zeroThreshold: number;
  zeroCount: number;
  positive: NativeBuckets;
  negative: NativeBuckets;
  /** Set for deltas, so that a backend does not read a fall as a counter's reset. */
  isGauge: boolean;
}

export function writeNativeHistogram(out: ProtoWriter, histogram: NativeHistogram): void {
  out.varintField(HistogramField.Count, histogram.count);
  out.doubleField(HistogramField.Sum, histogram.sum);
  out.varint(HistogramField.Schema);
  out.signedVarint(histogram.schema);
  out.doubleField(HistogramField.ZeroThreshold, histogram.zeroThreshold);
  out.varintField(HistogramField.ZeroCount, histogram.zeroCount);
  writeBuckets(out, histogram.negative, HistogramField.NegativeSpans, HistogramField.NegativeDeltas);
  writeBuckets(out, histogram.positive, HistogramField.PositiveSpans, HistogramField.PositiveDeltas);
  if (histogram.isGauge) out.varintField(HistogramField.ResetHint, RESET_HINT_GAUGE);
}

/** A native histogram is stale when its sum is the marker. */
export function writeStaleHistogram(out: ProtoWriter): void {
  out.varintField(HistogramField.Count, 0);
  out.doubleField(HistogramField.Sum, 0);
  out.view.setUint32(out.length - 8, STALE_LOW, true);
  out.view.setUint32(out.length - 4, STALE_HIGH, true);
}

function writeBuckets(
  out: ProtoWriter,
  { firstIndex, counts }: NativeBuckets,
  spansTag: number,
  deltasTag: number,
): void {
  const spans: { start: number; end: number }[] = [];
  counts.forEach((count, index) => {
    if (count === 0) return;
    const last = spans.at(-1);
    if (last !== undefined && index - last.end <= MAX_GAP_IN_SPAN) last.end = index + 1;
    else spans.push({ start: index, end: index + 1 });
  });
  if (spans.length === 0) return;

  let previousEnd = -firstIndex;
  for (const { start, end } of spans) {
    const span = out.begin(spansTag);
    out.varint(SPAN_OFFSET);
    out.signedVarint(start - previousEnd);
    out.varintField(SPAN_LENGTH, end - start);
    out.end(span);
    previousEnd = end;
  }
  const deltas = out.begin(deltasTag);
  let previousCount = 0;
  for (const { start, end } of spans) {
    for (let index = start; index < end; index++) {
      out.signedVarint(counts[index]! - previousCount);
      previousCount = counts[index]!;
    }
  }
  out.end(deltas);
}
