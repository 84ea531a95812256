/** Exponential histograms become native histograms. */
import { checkBoundCount } from '../../batch/builder.ts';
import {
  bucketsAddUp,
  MAX_SCHEMA,
  MIN_SCHEMA,
  writeNativeHistogram,
  writeStaleHistogram,
  type NativeBuckets,
  type NativeHistogram,
} from '../../batch/native-histogram.ts';
import { Rejection } from '../../batch/rejection.ts';
import type { ProtoReader } from '../../wire/proto-reader.ts';
import { ProtoWriter } from '../../wire/proto-writer.ts';
import { packed, tagsOf } from '../../wire/schema.ts';
import { headerTags } from './point-header.ts';
import type { PointScan } from './points.ts';
import { OTLP } from './schema.ts';

const PointTag = tagsOf(OTLP, 'ExponentialPoint');
const BucketsTag = tagsOf(OTLP, 'Buckets');
const HEADER = headerTags(PointTag);
/** What the compatibility rules give a point that sets none. */
const DEFAULT_ZERO_THRESHOLD = 1e-128;

const message = new ProtoWriter();

export function readExponentialPoint(
  { reader, builder, attributes, header, isDelta }: PointScan,
  end: number,
): boolean {
  const histogram: NativeHistogram = {
    schema: 0,
    count: 0,
    sum: 0,
    zeroThreshold: 0,
    zeroCount: 0,
    positive: { firstIndex: 0, counts: [] },
    negative: { firstIndex: 0, counts: [] },
    isGauge: isDelta,
  };
  header.begin(HEADER);
  for (let at = reader.pos, next; at < end; at = next) {
    next = reader.field(at, end);
    const { tag } = reader;
    if (tag === PointTag.count) histogram.count = reader.fixed64(next);
    else if (tag === PointTag.sum) histogram.sum = reader.double(next);
    else if (tag === PointTag.scale) histogram.schema = reader.signedVarint(next);
    else if (tag === PointTag.zeroCount) histogram.zeroCount = reader.fixed64(next);
    else if (tag === PointTag.zeroThreshold) histogram.zeroThreshold = reader.double(next);
    else if (tag === PointTag.positive) readBuckets(reader, next, histogram.positive);
    else if (tag === PointTag.negative) readBuckets(reader, next, histogram.negative);
    else header.read(reader, at, next);
  }

  const { point } = header;
  message.clear();
  if (header.isStale) {
    writeStaleHistogram(message);
  } else {
    if (histogram.schema < MIN_SCHEMA) return builder.reject(Rejection.BadScale, point.family);
    if (!addsUp(histogram)) return builder.reject(Rejection.BadCount, point.family);
    const halvings = Math.max(0, histogram.schema - MAX_SCHEMA);
    histogram.schema -= halvings;
    histogram.zeroThreshold ||= DEFAULT_ZERO_THRESHOLD;
    histogram.positive = toNative(histogram.positive, halvings);
    histogram.negative = toNative(histogram.negative, halvings);
    writeNativeHistogram(message, histogram);
  }
  point.set = attributes.setOf(header.attributes);
  return builder.addNativeHistogram(point, message, 0, message.length);
}

function readBuckets(reader: ProtoReader, end: number, buckets: NativeBuckets): void {
  while (reader.pos < end) {
    const tag = reader.varint(end);
    if (tag === BucketsTag.offset) {
      buckets.firstIndex = reader.signedVarint(end) | 0;
    } else if (tag === BucketsTag.bucketCounts || tag === packed(BucketsTag.bucketCounts)) {
      const runEnd = reader.enterNumbers(tag, end);
      while (reader.pos < runEnd) checkBoundCount(buckets.counts.push(reader.varint(runEnd)));
    } else {
      reader.skip(tag, end);
    }
  }
}

/** Prometheus refuses a whole request for a histogram that does not. */
function addsUp({ count, sum, zeroCount, positive, negative }: NativeHistogram): boolean {
  const inBuckets = [...positive.counts, ...negative.counts].reduce((total, bucket) => total + bucket, zeroCount);
  return Number.isSafeInteger(count) && bucketsAddUp(inBuckets, count, sum);
}

/** Merges neighbours `halvings` times, and counts from 1: OTLP numbers a bucket by its lower bound, Prometheus by its upper. */
function toNative({ firstIndex, counts }: NativeBuckets, halvings: number): NativeBuckets {
  const coarse = (index: number): number => index >> Math.min(halvings, 31);
  const merged: number[] = [];
  counts.forEach((count, offset) => {
    const at = coarse(Math.min(firstIndex + offset, 0x7fff_ffff)) - coarse(firstIndex);
    merged[at] = (merged[at] ?? 0) + count;
  });
  return { firstIndex: coarse(firstIndex) + 1, counts: merged };
}
