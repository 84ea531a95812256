import { Point, type BatchBuilder } from '../../batch/builder.ts';
import { IdColumn } from '../../batch/columns.ts';
import { Rejection } from '../../batch/rejection.ts';
import { ByteWriter } from '../../wire/byte-writer.ts';
import { ProtoReader } from '../../wire/proto-reader.ts';
import { REMOTE_WRITE, WRITE_V2_TYPE } from '../../wire/remote-write.ts';
import { malformed } from '../../wire/request-error.ts';
import { tagsOf } from '../../wire/schema.ts';
import { isSoundNativeHistogram } from '../prometheus/native-check.ts';
import { NO_ENTRY } from '../prometheus/tables.ts';
import { readTimeMs } from '../prometheus/times.ts';
import { SeriesSpans, type Dialect } from './dialect.ts';
import { SeriesIndex } from './series-index.ts';

// Both versions have these under the same numbers.
const SAMPLES_TAG = tagsOf(REMOTE_WRITE, 'SeriesV1').samples;
const ExemplarTag = tagsOf(REMOTE_WRITE, 'ExemplarV1');
const SampleTag = tagsOf(REMOTE_WRITE, 'Sample');
const HistogramTag = tagsOf(REMOTE_WRITE, 'Histogram');

const OTHER_VERSION = `the body is of the other version of remote write; only version 2 has "proto=${WRITE_V2_TYPE}" in its Content-Type`;

/** Scans remote write of one version, in place, into the builder. A bad series is rejected and the rest are kept. */
export class WriteScanner {
  readonly #reader = new ProtoReader();
  readonly #builder: BatchBuilder;
  readonly #dialect: Dialect;
  readonly #point = new Point();
  readonly #spans = new SeriesSpans();
  readonly #index = new SeriesIndex();
  /** The start and end of each series that has only exemplars, as Prometheus sends them. */
  readonly #exemplarSeries = new IdColumn();
  readonly #histogram = new ByteWriter();

  constructor(builder: BatchBuilder, Version: new (reader: ProtoReader, builder: BatchBuilder) => Dialect) {
    this.#builder = builder;
    this.#dialect = new Version(this.#reader, builder);
  }

  scan(body: Buffer): void {
    const reader = this.#reader.open(body);
    const { tags } = this.#dialect;
    this.#index.clear();
    this.#exemplarSeries.clear();
    this.#dialect.begin();
    reader.pos = 0;
    while (reader.pos < body.length) {
      const tag = reader.varint(body.length);
      if (tag === tags.series) this.#readSeries(reader.enter(body.length));
      else if (tag === tags.foreignSeries) throw malformed(OTHER_VERSION);
      else reader.skip(tag, body.length);
    }
    const { items, length } = this.#exemplarSeries;
    for (let at = 0; at < length; at += 2) this.#readExemplarSeries(items[at]!, items[at + 1]!);
  }

  #readSeries(end: number): void {
    const reader = this.#reader;
    const builder = this.#builder;
    const { tags } = this.#dialect;
    const start = reader.pos;
    const pointBefore = builder.lastPoint;
    let hasSamples = false;
    let hasExemplars = false;
    this.#dialect.identify(end, this.#point, this.#spans);
    reader.pos = this.#spans.dataStart;
    while (reader.pos < end) {
      const tag = reader.varint(end);
      if (tag === SAMPLES_TAG) this.#readSample(reader.enter(end));
      else if (tag === tags.histograms) this.#readHistogram(reader.enter(end));
      else reader.skip(tag, end);
      hasSamples ||= tag === SAMPLES_TAG || tag === tags.histograms;
      hasExemplars ||= tag === tags.exemplars;
    }

    if (builder.lastPoint !== pointBefore) {
      this.#index.note(this.#spans, builder.lastPoint);
      if (hasExemplars) this.#readExemplars(builder.lastPoint, end);
    } else if (hasExemplars && !hasSamples) {
      this.#exemplarSeries.push(start);
      this.#exemplarSeries.push(end);
    }
  }

  #readSample(end: number): void {
    const reader = this.#reader;
    const point = this.#point;
    let low = 0;
    let high = 0;
    point.timeMs = point.startMs = 0;
    while (reader.pos < end) {
      const tag = reader.varint(end);
      if (tag === SampleTag.value) {
        const at = reader.fixed(8, end);
        low = reader.view.getInt32(at, true);
        high = reader.view.getInt32(at + 4, true);
      } else if (tag === SampleTag.timestamp) {
        point.timeMs = readTimeMs(reader, end);
      } else if (tag === SampleTag.startTimestamp) {
        point.startMs = readTimeMs(reader, end);
      } else {
        reader.skip(tag, end);
      }
    }
    this.#builder.addNumberBits(point, low, high);
  }

  /** Copies the message but for its times, so every kind of native histogram leaves as it came. */
  #readHistogram(end: number): void {
    const reader = this.#reader;
    const point = this.#point;
    const message = this.#histogram.clear();
    const start = reader.pos;
    if (!isSoundNativeHistogram(reader, end)) {
      this.#builder.reject(Rejection.BadNativeHistogram, point.family);
      return;
    }
    point.timeMs = point.startMs = 0;
    for (reader.pos = start; reader.pos < end;) {
      const fieldStart = reader.pos;
      const tag = reader.varint(end);
      if (tag === HistogramTag.timestamp) {
        point.timeMs = readTimeMs(reader, end);
      } else if (tag === HistogramTag.startTimestamp) {
        point.startMs = readTimeMs(reader, end);
      } else {
        reader.skip(tag, end);
        message.append(reader, fieldStart, reader.pos);
      }
    }
    this.#builder.addNativeHistogram(point, message, 0, message.length);
  }

  /** Joins exemplars to their sample where that is in the same request, since not every backend takes them alone. */
  #readExemplarSeries(start: number, end: number): void {
    const point = this.#point;
    this.#reader.pos = start;
    this.#dialect.identify(end, point, this.#spans);
    const sample = this.#index.find(this.#reader, this.#spans);
    point.timeMs = point.startMs = 0;
    if (sample !== NO_ENTRY) return this.#readExemplars(sample, end);
    if (!this.#builder.addExemplarsPoint(point)) return;
    this.#index.note(this.#spans, this.#builder.lastPoint);
    this.#readExemplars(this.#builder.lastPoint, end);
  }

  #readExemplars(point: number, seriesEnd: number): void {
    const reader = this.#reader;
    reader.pos = this.#spans.dataStart;
    for (let end; (end = reader.seek(this.#dialect.tags.exemplars, seriesEnd)) >= 0;) {
      const start = reader.pos;
      const set = this.#dialect.exemplarSet(end);
      let [value, timeMs] = [0, 0];
      for (reader.pos = start; reader.pos < end;) {
        const tag = reader.varint(end);
        if (tag === ExemplarTag.value) value = reader.double(end);
        else if (tag === ExemplarTag.timestamp) timeMs = readTimeMs(reader, end);
        else reader.skip(tag, end);
      }
      if (set < 0) this.#builder.reject(set, this.#point.family, 0);
      else this.#builder.addExemplar(set, value, timeMs, point);
    }
  }
}
