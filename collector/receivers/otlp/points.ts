/** Each reader adds the point at the position to the family in `header`, and says whether it was kept. */
import { STALE_HIGH, STALE_LOW } from '../../batch/batch.ts';
import { checkBoundCount, Distribution, type BatchBuilder } from '../../batch/builder.ts';
import { Rejection } from '../../batch/rejection.ts';
import type { ProtoReader } from '../../wire/proto-reader.ts';
import { packed, tagsOf } from '../../wire/schema.ts';
import type { Attributes } from './attributes.ts';
import { headerTags, type PointHeader } from './point-header.ts';
import { OTLP } from './schema.ts';

const NumberTag = tagsOf(OTLP, 'NumberPoint');
const HistogramTag = tagsOf(OTLP, 'HistogramPoint');
const SummaryTag = tagsOf(OTLP, 'SummaryPoint');
const QuantileTag = tagsOf(OTLP, 'Quantile');
const NUMBER_HEADER = headerTags(NumberTag);
const HISTOGRAM_HEADER = headerTags(HistogramTag);
const SUMMARY_HEADER = headerTags(SummaryTag);
const PACKED_COUNTS = packed(HistogramTag.bucketCounts);
const PACKED_BOUNDS = packed(HistogramTag.explicitBounds);

/** What the readers of one request's points share. */
export interface PointScan {
  readonly reader: ProtoReader;
  readonly builder: BatchBuilder;
  readonly attributes: Attributes;
  readonly header: PointHeader;
  keepsExtremes: boolean;
  isDelta: boolean;
}

const distribution = new Distribution();

export function readNumberPoint({ reader, builder, attributes, header }: PointScan, end: number): boolean {
  let valueTag = 0;
  let valueAt = 0;
  header.begin(NUMBER_HEADER);
  for (let at = reader.pos, next; at < end; at = next) {
    next = reader.field(at, end);
    const { tag } = reader;
    if (tag === NumberTag.asDouble || tag === NumberTag.asInt) {
      valueTag = tag;
      valueAt = reader.pos;
    } else {
      header.read(reader, at, next);
    }
  }
  const { point } = header;
  point.set = attributes.setOf(header.attributes);
  if (header.isStale) return builder.addNumberBits(point, STALE_LOW, STALE_HIGH);
  if (valueTag === 0) return builder.reject(Rejection.NoValue, point.family);
  const low = reader.view.getUint32(valueAt, true);
  const high = reader.view.getInt32(valueAt + 4, true);
  return valueTag === NumberTag.asInt
    ? builder.addNumber(point, high * 2 ** 32 + low)
    : builder.addNumberBits(point, low, high);
}

export function readHistogramPoint(scan: PointScan, end: number): boolean {
  const { reader, builder, header } = scan;
  const { bounds, values: totals } = distribution.clear();
  let total = 0;
  header.begin(HISTOGRAM_HEADER);
  for (let at = reader.pos, next; at < end; at = next) {
    next = reader.field(at, end);
    const { tag } = reader;
    if (tag === PACKED_COUNTS || tag === HistogramTag.bucketCounts) {
      while (reader.pos < next) checkBoundCount(totals.push((total += reader.fixed64(next))));
    } else if (tag === PACKED_BOUNDS || tag === HistogramTag.explicitBounds) {
      while (reader.pos < next) checkBoundCount(bounds.push(reader.double(next)));
    } else if (tag === HistogramTag.count) {
      distribution.count = reader.fixed64(next);
    } else if (tag === HistogramTag.sum) {
      distribution.sum = reader.double(next);
    } else if (tag === HistogramTag.min && scan.keepsExtremes) {
      distribution.min = reader.double(next);
    } else if (tag === HistogramTag.max && scan.keepsExtremes) {
      distribution.max = reader.double(next);
    } else {
      header.read(reader, at, next);
    }
  }
  // The last count is the `+Inf` bucket's, which the point's count gives. Some senders spell out its bound too.
  if (bounds.at(-1) === Infinity) {
    if (totals.length > bounds.length) totals.pop();
    bounds.pop();
  }
  totals.pop();
  distribution.isStale = header.isStale;
  header.point.set = scan.attributes.setOf(header.attributes);
  return builder.addHistogram(header.point, distribution);
}

export function readSummaryPoint({ reader, builder, attributes, header }: PointScan, end: number): boolean {
  distribution.clear().sum = 0;
  header.begin(SUMMARY_HEADER);
  for (let at = reader.pos, next; at < end; at = next) {
    next = reader.field(at, end);
    const { tag } = reader;
    if (tag === SummaryTag.quantileValues) readQuantile(reader, next);
    else if (tag === SummaryTag.count) distribution.count = reader.fixed64(next);
    else if (tag === SummaryTag.sum) distribution.sum = reader.double(next);
    else header.read(reader, at, next);
  }
  distribution.isStale = header.isStale;
  header.point.set = attributes.setOf(header.attributes);
  return builder.addSummary(header.point, distribution);
}

function readQuantile(reader: ProtoReader, end: number): void {
  let quantile = 0;
  let value = 0;
  while (reader.pos < end) {
    const tag = reader.varint(end);
    if (tag === QuantileTag.quantile) quantile = reader.double(end);
    else if (tag === QuantileTag.value) value = reader.double(end);
    else reader.skip(tag, end);
  }
  checkBoundCount(distribution.bounds.push(quantile));
  distribution.values.push(value);
}
