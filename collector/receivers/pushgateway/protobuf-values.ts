import { checkBoundCount } from '../../batch/builder.ts';
import { Rejection } from '../../batch/rejection.ts';
import type { ProtoReader } from '../../wire/proto-reader.ts';
import { tagsOf } from '../../wire/schema.ts';
import { LabelPair } from '../prometheus/label-pair.ts';
import { checkedTimeMs, readTimeMs } from '../prometheus/times.ts';
import { Row } from './distributions.ts';
import { orRefuse, type Metric } from './metric.ts';
import { NativeHistogram } from './native-histogram.ts';
import type { PushState } from './push-state.ts';
import { EXPOSITION } from './schema.ts';
import type { Exemplar } from './series.ts';

const NumberTag = tagsOf(EXPOSITION, 'Number');
const SummaryTag = tagsOf(EXPOSITION, 'Summary');
const QuantileTag = tagsOf(EXPOSITION, 'Quantile');
const HistogramTag = tagsOf(EXPOSITION, 'Histogram');
const BucketTag = tagsOf(EXPOSITION, 'Bucket');
const ExemplarTag = tagsOf(EXPOSITION, 'Exemplar');
const TimestampTag = tagsOf(EXPOSITION, 'Timestamp');

interface Bucket {
  bound: number;
  total: number;
  exemplar?: Exemplar;
}

/** Each public method reads the value at the reader's position, for the series whose set and time are in `point`. */
export class ValueReader {
  readonly #reader: ProtoReader;
  readonly #push: PushState;
  readonly #pair = new LabelPair();
  readonly #native = new NativeHistogram();

  constructor(reader: ProtoReader, push: PushState) {
    this.#reader = reader;
    this.#push = push;
  }

  readNumber(metric: Metric, end: number): void {
    const reader = this.#reader;
    const { series } = this.#push;
    let value = 0;
    let exemplar: Exemplar | undefined;
    while (reader.pos < end) {
      const tag = reader.varint(end);
      if (tag === NumberTag.value) value = reader.double(end);
      else if (tag === NumberTag.exemplar) exemplar = this.#readExemplar(reader.enter(end));
      else if (tag === NumberTag.created) series.point.startMs = this.#readTimestamp(reader.enter(end));
      else reader.skip(tag, end);
    }
    series.addNumber(metric, '', value);
    if (exemplar !== undefined) series.addExemplar(exemplar);
  }

  readSummary(metric: Metric, end: number): void {
    const reader = this.#reader;
    const { series, distributions } = this.#push;
    let [count, sum] = [0, 0];
    distributions.select(metric);
    while (reader.pos < end) {
      const tag = reader.varint(end);
      if (tag === SummaryTag.count) count = reader.varint(end);
      else if (tag === SummaryTag.sum) sum = reader.double(end);
      else if (tag === SummaryTag.quantiles) this.#readQuantile(reader.enter(end));
      else if (tag === SummaryTag.created) series.point.startMs = this.#readTimestamp(reader.enter(end));
      else reader.skip(tag, end);
    }
    this.#finishDistribution(count, sum);
  }

  /** A histogram may have classic buckets, native ones or both, and each half that it has is kept. */
  readHistogram(metric: Metric, end: number): void {
    const reader = this.#reader;
    const { builder, series, distributions } = this.#push;
    const native = this.#native;
    const start = reader.pos;
    let [count, countFloat, sum] = [0, 0, 0];
    const buckets: Bucket[] = [];
    native.clear();
    while (reader.pos < end) {
      const tag = reader.varint(end);
      if (tag === HistogramTag.sum) sum = reader.double(end);
      else if (tag === HistogramTag.count) count = reader.varint(end);
      else if (tag === HistogramTag.buckets) checkBoundCount(buckets.push(this.#readBucket(reader.enter(end))) - 1);
      else if (tag === HistogramTag.countFloat) countFloat = reader.double(end);
      else if (tag === HistogramTag.created) series.point.startMs = this.#readTimestamp(reader.enter(end));
      else native.read(reader, tag, end);
    }
    if (countFloat > 0) count = countFloat;
    if (native.isPresent) {
      if (!native.finish(count, countFloat > 0, sum, metric.type === 'gaugehistogram')) {
        orRefuse(Rejection.BadNativeHistogram, builder);
      }
      series.addNativeHistogram(metric, native.message, native.message.length);
      reader.pos = start;
      let exemplars = 0;
      for (let exemplarEnd; (exemplarEnd = reader.seek(HistogramTag.exemplars, end)) >= 0; exemplars++) {
        series.addExemplar(this.#readExemplar(exemplarEnd));
      }
      // Go's client adds a lone `+Inf` bucket just to carry an exemplar; that is no classic half.
      if (buckets.every(({ bound }) => bound === Infinity)) {
        if (exemplars === 0 && buckets[0]?.exemplar !== undefined) series.addExemplar(buckets[0].exemplar);
        return;
      }
    }

    // In this format the count stands for the last bucket.
    if (!buckets.some(({ bound }) => bound === Infinity)) buckets.push({ bound: Infinity, total: count });
    distributions.select(metric);
    for (const { bound, total, exemplar } of buckets) distributions.add(Row.Bounded, bound, total, 0, exemplar);
    this.#finishDistribution(count, sum);
  }

  #finishDistribution(count: number, sum: number): void {
    const { distributions } = this.#push;
    distributions.add(Row.Count, 0, count, 0);
    distributions.add(Row.Sum, 0, sum, 0);
    distributions.flush();
  }

  #readQuantile(end: number): void {
    const reader = this.#reader;
    let [quantile, value] = [0, 0];
    while (reader.pos < end) {
      const tag = reader.varint(end);
      if (tag === QuantileTag.quantile) quantile = reader.double(end);
      else if (tag === QuantileTag.value) value = reader.double(end);
      else reader.skip(tag, end);
    }
    this.#push.distributions.add(Row.Bounded, quantile, value, 0);
  }

  #readBucket(end: number): Bucket {
    const reader = this.#reader;
    let [bound, total, totalFloat] = [0, 0, 0];
    let exemplar: Exemplar | undefined;
    while (reader.pos < end) {
      const tag = reader.varint(end);
      if (tag === BucketTag.total) total = reader.varint(end);
      else if (tag === BucketTag.upperBound) bound = reader.double(end);
      else if (tag === BucketTag.totalFloat) totalFloat = reader.double(end);
      else if (tag === BucketTag.exemplar) exemplar = this.#readExemplar(reader.enter(end));
      else reader.skip(tag, end);
    }
    return { bound, total: totalFloat > 0 ? totalFloat : total, exemplar };
  }

  #readExemplar(end: number): Exemplar {
    const reader = this.#reader;
    const { builder, labels } = this.#push;
    let [value, timeMs] = [0, 0];
    while (reader.pos < end) {
      const tag = reader.varint(end);
      if (tag === ExemplarTag.labels)
        builder.sets.add(labels.decode(reader, this.#pair.read(reader, reader.enter(end))));
      else if (tag === ExemplarTag.value) value = reader.double(end);
      else if (tag === ExemplarTag.timestamp) timeMs = this.#readTimestamp(reader.enter(end));
      else reader.skip(tag, end);
    }
    builder.checkSizeAfter(1);
    return { set: orRefuse(builder.sets.finishAlone(), builder), value, timeMs };
  }

  #readTimestamp(end: number): number {
    const reader = this.#reader;
    let [seconds, nanos] = [0, 0];
    while (reader.pos < end) {
      const tag = reader.varint(end);
      if (tag === TimestampTag.seconds) seconds = readTimeMs(reader, end);
      else if (tag === TimestampTag.nanos) nanos = reader.varint(end);
      else reader.skip(tag, end);
    }
    return checkedTimeMs(seconds * 1000 + Math.floor(nanos / 1e6));
  }
}
