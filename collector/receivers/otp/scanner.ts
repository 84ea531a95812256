import { Point, type BatchBuilder } from '../../batch/builder.ts';
import { Rejection } from '../../batch/rejection.ts';
import { ProtoReader } from '../../wire/proto-reader.ts';
import { tagsOf } from '../../wire/schema.ts';
import { descriptorOf } from './descriptors.ts';
import { Families, type Group, type RpcFamilies } from './families.ts';
import { CUSTOM_BOUNDS, Histograms, RPC_BOUNDS } from './histograms.ts';
import { Labels } from './labels.ts';
import { NEGATIVE, OTP } from './schema.ts';

const MultiTargetTag = tagsOf(OTP, 'MultiTarget');
const MetricsTag = tagsOf(OTP, 'Metrics');
const RpcTag = tagsOf(OTP, 'Rpc');
const CustomTag = tagsOf(OTP, 'Custom');
const MetricTag = tagsOf(OTP, 'Metric');
const NO_BOUNDS: readonly number[] = [];

/** Scans OTP in place into the builder. */
export class OtpScanner {
  readonly #reader = new ProtoReader();
  readonly #builder: BatchBuilder;
  readonly #labels: Labels;
  readonly #families: Families;
  readonly #histograms = new Histograms(this.#reader);
  readonly #point = new Point();

  constructor(builder: BatchBuilder) {
    this.#builder = builder;
    this.#labels = new Labels(this.#reader, builder);
    this.#families = new Families(this.#reader, builder);
  }

  /** Takes one sender's message or a list of them, which differ in the wire type of field 1. */
  scan(body: Buffer): void {
    const reader = this.#reader.open(body);
    this.#labels.begin();
    this.#families.begin();
    this.#histograms.begin();
    this.#readMetrics(body.length);
    reader.pos = 0;
    for (let end; (end = reader.seek(MultiTargetTag.metrics, body.length)) >= 0; reader.pos = end) {
      this.#readMetrics(end);
    }
  }

  #readMetrics(end: number): void {
    const reader = this.#reader;
    const start = reader.pos;
    if (!this.#readHeader(end)) return;
    for (reader.pos = start; reader.pos < end;) {
      const tag = reader.varint(end);
      if (!isEntry(tag)) {
        reader.skip(tag, end);
        continue;
      }
      const entryEnd = reader.enter(end);
      if (tag === MetricsTag.customMetrics) this.#readCustom(entryEnd);
      else if (tag === MetricsTag.normalMetrics) this.#readNamed(entryEnd, this.#families.normalGroup());
      else this.#readRpc(entryEnd, this.#families.rpc(tag === MetricsTag.clientMetrics ? 'client' : 'server'));
      reader.pos = entryEnd;
    }
  }

  /** Takes the time and the labels that a message's entries share, and says whether it has any entry. */
  #readHeader(end: number): boolean {
    const reader = this.#reader;
    let hasEntries = false;
    let timeMs = 0;
    let labelsStart = 0;
    let labelsEnd = 0;
    while (reader.pos < end) {
      const tag = reader.varint(end);
      if (tag === MetricsTag.timestampMs) {
        timeMs = reader.varint(end);
      } else if (tag === MetricsTag.normalLabels) {
        labelsStart = reader.delimited(end);
        labelsEnd = reader.pos;
      } else {
        hasEntries ||= isEntry(tag);
        reader.skip(tag, end);
      }
    }
    if (!hasEntries) return false;
    this.#point.timeMs = Number.isSafeInteger(timeMs) ? timeMs : 0;
    reader.pos = labelsStart;
    this.#labels.shareNormal(labelsEnd);
    return true;
  }

  #readRpc(end: number, families: RpcFamilies): void {
    const reader = this.#reader;
    const start = reader.pos;
    let started = 0;
    let handled = 0;
    let secondsStart = 0;
    let secondsEnd = 0;
    while (reader.pos < end) {
      const tag = reader.varint(end);
      if (tag === RpcTag.started) {
        started = reader.varint(end);
      } else if (tag === RpcTag.handled) {
        handled = reader.varint(end);
      } else if (tag === RpcTag.seconds) {
        secondsStart = reader.delimited(end);
        secondsEnd = reader.pos;
      } else if (tag === RpcTag.labels) {
        this.#labels.addRpc(reader.enter(end));
      } else {
        reader.skip(tag, end);
      }
    }
    this.#finishSet(families.scopeLabel);
    this.#addCount(families.started, started);
    this.#addCount(families.handled, handled);
    if (secondsStart > start) this.#addHistogram(families.seconds, secondsStart, secondsEnd, RPC_BOUNDS);
  }

  #readCustom(end: number): void {
    const reader = this.#reader;
    const start = reader.pos;
    let groupStart = 0;
    let groupEnd = 0;
    while (reader.pos < end) {
      const tag = reader.varint(end);
      if (tag === CustomTag.labels) {
        this.#labels.addCustom(reader.enter(end));
      } else if (tag === CustomTag.group) {
        groupStart = reader.delimited(end);
        groupEnd = reader.pos;
      } else {
        reader.skip(tag, end);
      }
    }
    reader.pos = start;
    this.#readNamed(end, this.#families.group(groupStart, groupEnd));
  }

  /** Reads the metrics of a custom or a normal entry. Both have them in field 1. */
  #readNamed(end: number, group: Group): void {
    const reader = this.#reader;
    this.#finishSet(group.scopeLabel);
    let metricEnd = reader.seek(CustomTag.metrics, end);
    if (metricEnd < 0) this.#builder.reject(Rejection.NoValue, Rejection.NoValue);
    for (; metricEnd >= 0; metricEnd = reader.seek(CustomTag.metrics, end)) {
      this.#readMetric(metricEnd, group);
      reader.pos = metricEnd;
    }
  }

  #readMetric(end: number, group: Group): void {
    const reader = this.#reader;
    let nameStart = 0;
    let nameEnd = 0;
    let aggregation = 0;
    let valueTag = 0;
    let valueStart = 0;
    let valueEnd = 0;
    while (reader.pos < end) {
      const tag = reader.varint(end);
      if (tag === MetricTag.name) {
        nameStart = reader.delimited(end);
        nameEnd = reader.pos;
      } else if (tag === MetricTag.aggregation) {
        aggregation = reader.varint(end);
      } else if (tag === MetricTag.value || tag === MetricTag.avg || tag === MetricTag.histogram) {
        valueTag = tag;
        valueStart = tag === MetricTag.value ? reader.fixed(8, end) : reader.delimited(end);
        valueEnd = reader.pos;
      } else {
        reader.skip(tag, end);
      }
    }

    const descriptor = descriptorOf(aggregation, valueTag);
    if (descriptor === undefined) return void this.#builder.reject(Rejection.NoValue, Rejection.NoValue);
    const { main, count } = this.#families.named(nameStart, nameEnd, descriptor, group);
    if (valueTag === MetricTag.value) this.#addNumber(main, reader.view.getFloat64(valueStart, true));
    else if (valueTag === MetricTag.avg) this.#addAverage(main, count, valueStart, valueEnd);
    else this.#addHistogram(main, valueStart, valueEnd, CUSTOM_BOUNDS);
  }

  #finishSet(scopeLabel: number): void {
    this.#builder.sets.add(scopeLabel);
    this.#point.set = this.#builder.sets.finish();
  }

  #addNumber(family: number, value: number): void {
    this.#point.family = family;
    this.#builder.addNumber(this.#point, value);
  }

  #addCount(family: number, count: number): void {
    if (count < NEGATIVE) this.#addNumber(family, count);
    else this.#builder.reject(Rejection.BadNumber, family);
  }

  #addAverage(sumFamily: number, countFamily: number, start: number, end: number): void {
    const average = this.#histograms.read(start, end, NO_BOUNDS);
    if (average === undefined) return void this.#builder.reject(Rejection.BadNumber, sumFamily, 2);
    this.#addNumber(sumFamily, average.sum!);
    this.#addNumber(countFamily, average.count);
  }

  #addHistogram(family: number, start: number, end: number, defaultBounds: readonly number[]): void {
    const histogram = this.#histograms.read(start, end, defaultBounds);
    this.#point.family = family;
    if (histogram === undefined) this.#builder.reject(Rejection.BadNumber, family);
    else this.#builder.addHistogram(this.#point, histogram);
  }
}

function isEntry(tag: number): boolean {
  return (
    tag === MetricsTag.customMetrics ||
    tag === MetricsTag.normalMetrics ||
    tag === MetricsTag.clientMetrics ||
    tag === MetricsTag.serverMetrics
  );
}
