/** A native histogram is kept as remote write's `Histogram` message, less its times. Both versions share it. */
import type { ProtoWriter } from '../wire/proto-writer.ts';
import { REMOTE_WRITE } from '../wire/remote-write.ts';
import { packed, tagsOf } from '../wire/schema.ts';
import { STALE_HIGH, STALE_LOW } from './batch.ts';

const HistogramTag = tagsOf(REMOTE_WRITE, 'Histogram');
const SpanTag = tagsOf(REMOTE_WRITE, 'BucketSpan');
export const RESET_HINT_GAUGE = 3;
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

/** Only observed NaNs are in no bucket, and they make the sum NaN. */
export function bucketsAddUp(inBuckets: number, count: number, sum: number): boolean {
  return Number.isNaN(sum) ? inBuckets <= count : inBuckets === count;
}

export function writeNativeHistogram(out: ProtoWriter, histogram: NativeHistogram): void {
  out.varintField(HistogramTag.countInt, histogram.count);
  out.doubleField(HistogramTag.sum, histogram.sum);
  out.varint(HistogramTag.schema);
  out.signedVarint(histogram.schema);
  out.doubleField(HistogramTag.zeroThreshold, histogram.zeroThreshold);
  out.varintField(HistogramTag.zeroCountInt, histogram.zeroCount);
  writeBuckets(out, histogram.negative, HistogramTag.negativeSpans, HistogramTag.negativeDeltas);
  writeBuckets(out, histogram.positive, HistogramTag.positiveSpans, HistogramTag.positiveDeltas);
  if (histogram.isGauge) out.varintField(HistogramTag.resetHint, RESET_HINT_GAUGE);
}

/** A native histogram is stale when its sum is the marker. */
export function writeStaleHistogram(out: ProtoWriter): void {
  out.varintField(HistogramTag.countInt, 0);
  out.bitsField(HistogramTag.sum, STALE_LOW, STALE_HIGH);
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
    out.varint(SpanTag.offset);
    out.signedVarint(start - previousEnd);
    out.varintField(SpanTag.length, end - start);
    out.end(span);
    previousEnd = end;
  }
  const deltas = out.begin(packed(deltasTag));
  let previousCount = 0;
  for (const { start, end } of spans) {
    for (let index = start; index < end; index++) {
      out.signedVarint(counts[index]! - previousCount);
      previousCount = counts[index]!;
    }
  }
  out.end(deltas);
}
