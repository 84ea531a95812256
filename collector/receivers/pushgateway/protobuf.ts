import { NONE } from '../../batch/batch.ts';
import { ProtoReader } from '../../wire/proto-reader.ts';
import { malformed, quote, RequestError } from '../../wire/request-error.ts';
import { tagsOf } from '../../wire/schema.ts';
import { LabelPair } from '../prometheus/label-pair.ts';
import type { MetricType } from '../prometheus/meanings.ts';
import { SpanTable } from '../prometheus/tables.ts';
import { readTimeMs } from '../prometheus/times.ts';
import { TRPC_ROLES } from './labels.ts';
import { Metric } from './metric.ts';
import { ValueReader } from './protobuf-values.ts';
import type { PushState } from './push-state.ts';
import { EXPOSITION, FAMILY_TYPES } from './schema.ts';

const FamilyTag = tagsOf(EXPOSITION, 'Family');
const MetricTag = tagsOf(EXPOSITION, 'Metric');

const TYPES_BY_TAG = new Map<number, MetricType>([
  [MetricTag.counter, 'counter'],
  [MetricTag.gauge, 'gauge'],
  [MetricTag.untyped, 'unknown'],
  [MetricTag.summary, 'summary'],
  [MetricTag.histogram, 'histogram'],
]);

/** Reads a push of length-delimited `MetricFamily` messages in place. */
export class ProtobufReader {
  readonly #reader = new ProtoReader();
  readonly #push: PushState;
  readonly #values: ValueReader;
  readonly #pair = new LabelPair();
  readonly #names = new SpanTable();
  #nameIds: number[] = [];

  constructor(push: PushState) {
    this.#push = push;
    this.#values = new ValueReader(this.#reader, push);
  }

  read(body: Buffer): void {
    const reader = this.#reader.open(body);
    this.#names.clear();
    this.#nameIds = [];
    while (reader.pos < body.length) {
      const end = reader.enter(body.length);
      const start = reader.pos;
      const family = this.#readHeader(end);
      reader.pos = start;
      try {
        this.#readMetrics(family, end);
      } catch (error) {
        if (!(error instanceof RequestError) || error.statusCode !== 400) throw error;
        throw malformed(`family ${quote(family.name)}: ${error.message}`);
      }
    }
  }

  #readHeader(end: number): Metric {
    const reader = this.#reader;
    const { dictionary } = this.#push.builder;
    let [nameStart, nameEnd, type, help, unit] = [0, 0, 0, NONE, NONE];
    while (reader.pos < end) {
      const tag = reader.varint(end);
      if (tag === FamilyTag.name) [nameStart, nameEnd] = [reader.delimited(end), reader.pos];
      else if (tag === FamilyTag.type) type = reader.varint(end);
      else if (tag === FamilyTag.help) help = dictionary.bytes(reader, reader.delimited(end), reader.pos);
      else if (tag === FamilyTag.unit) unit = dictionary.bytes(reader, reader.delimited(end), reader.pos);
      else reader.skip(tag, end);
    }
    const nameId = (this.#nameIds[this.#names.intern(reader, nameStart, nameEnd)] ??= this.#push.newNameId());
    const family = new Metric(nameId, reader, nameStart, nameEnd);
    family.type = FAMILY_TYPES[type] ?? 'unknown';
    family.help = help;
    family.unit = unit;
    return family;
  }

  #readMetrics(family: Metric, familyEnd: number): void {
    const reader = this.#reader;
    const { labels, series } = this.#push;
    let retyped: Partial<Record<MetricType, Metric>> | undefined;
    for (let end; (end = reader.seek(FamilyTag.metrics, familyEnd)) >= 0; reader.pos = end) {
      let type: MetricType | undefined;
      let [valueStart, valueEnd] = [0, 0];
      series.point.timeMs = series.point.startMs = 0;
      labels.beginSeries(family.isTrpc ? TRPC_ROLES : 0);
      while (reader.pos < end) {
        const tag = reader.varint(end);
        if (tag === MetricTag.labels) {
          labels.add(labels.entryOf(reader, this.#pair.read(reader, reader.enter(end))));
        } else if (tag === MetricTag.timestampMs) {
          series.point.timeMs = readTimeMs(reader, end);
        } else if (TYPES_BY_TAG.has(tag)) {
          if (type !== undefined) throw malformed('a metric has more than one value');
          type = TYPES_BY_TAG.get(tag);
          valueStart = reader.delimited(end);
          valueEnd = reader.pos;
        } else {
          reader.skip(tag, end);
        }
      }
      if (type === undefined) throw malformed('a metric has no value');

      // What a metric holds counts for more than what its family declares.
      const isAsDeclared = type === family.type || (type === 'histogram' && family.type === 'gaugehistogram');
      const metric = this.#push.metricOfSeries(
        isAsDeclared ? family : ((retyped ??= {})[type] ??= family.retyped(type)),
      );
      series.point.set = labels.finishSeries();
      reader.pos = valueStart;
      if (type === 'histogram') this.#values.readHistogram(metric, valueEnd);
      else if (type === 'summary') this.#values.readSummary(metric, valueEnd);
      else this.#values.readNumber(metric, valueEnd);
    }
  }
}
