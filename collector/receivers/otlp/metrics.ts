import type { BatchBuilder } from '../../batch/builder.ts';
import { additive, GAUGE, packMeaning, SUMMARY, type PackedMeaning } from '../../batch/meaning.ts';
import type { ProtoReader } from '../../wire/proto-reader.ts';
import { malformed } from '../../wire/request-error.ts';
import { tagsOf } from '../../wire/schema.ts';
import { Attributes, type AttributeSpan } from './attributes.ts';
import { MetricHeader, type Convention, type OtlpSender } from './convention.ts';
import { readExemplars } from './exemplars.ts';
import { readExponentialPoint } from './exponential-points.ts';
import { PlainConvention } from './plain-convention.ts';
import { PointHeader } from './point-header.ts';
import { readHistogramPoint, readNumberPoint, readSummaryPoint, type PointScan } from './points.ts';
import { PrometheusConvention } from './prometheus-convention.ts';
import { walkResources, type EnvelopeVisitor, type ScopeInfo } from './resources.ts';
import { OTLP } from './schema.ts';

const MetricTag = tagsOf(OTLP, 'Metric');
/** Every kind of data has its points, and its temporality if any, under the same numbers as a sum. */
const DataTag = tagsOf(OTLP, 'Sum');

// Each list is indexed by OTLP's number for the temporality.
const TEMPORALITIES = ['unknown', 'delta', 'cumulative'] as const;
const DELTA = TEMPORALITIES.indexOf('delta');
const COUNTERS = TEMPORALITIES.map((temporality) => additive('number', 'sum', temporality));
const UP_DOWN_COUNTERS = TEMPORALITIES.map((temporality) =>
  packMeaning({ layout: 'number', originalType: 'sum', type: 'gauge', usage: 'sum', temporality }),
);
const HISTOGRAMS = TEMPORALITIES.map((temporality) => additive('histogram', 'histogram', temporality));
const NATIVE_HISTOGRAMS = TEMPORALITIES.map((temporality) => additive('number', 'histogram', temporality));

/** Scans OTLP metrics in place into the builder. */
export class MetricsScanner implements EnvelopeVisitor {
  readonly #scan: PointScan;
  readonly #metric = new MetricHeader();
  readonly #conventions: Record<OtlpSender['tenant']['settings']['naming'], Convention>;
  #convention: Convention;
  #latestMs = 0;

  constructor(reader: ProtoReader, builder: BatchBuilder) {
    const attributes = new Attributes(reader, builder);
    this.#scan = { reader, builder, attributes, header: new PointHeader(), keepsExtremes: true, isDelta: false };
    this.#convention = new PlainConvention(reader, builder);
    this.#conventions = { plain: this.#convention, prometheus: new PrometheusConvention(reader, builder) };
  }

  /** Scans one group of `resourcesByToken`. */
  scan(resources: readonly number[], sender: OtlpSender): void {
    this.#convention = this.#conventions[sender.tenant.settings.naming];
    this.#scan.keepsExtremes = this.#convention.keepsExtremes;
    this.#scan.attributes.begin(this.#convention.begin(sender));
    walkResources(this.#scan.reader, resources, this);
  }

  beginResource(attributes: AttributeSpan): void {
    this.#latestMs = 0;
    this.#convention.beginResource(attributes);
  }

  beginScope(scope: ScopeInfo): void {
    this.#scan.builder.sets.share(this.#convention.sharedLabels(scope));
    this.#scan.attributes.forgetSets();
  }

  endResource(): void {
    this.#convention.endResource(this.#latestMs);
  }

  item(end: number): void {
    const { reader } = this.#scan;
    const metric = this.#metric;
    let kind = 0;
    let dataStart = 0;
    let dataEnd = 0;
    metric.nameStart = metric.nameEnd = metric.unitStart = metric.unitEnd = 0;
    metric.descriptionStart = metric.descriptionEnd = 0;
    for (let at = reader.pos; at < end;) {
      at = reader.field(at, end);
      const { tag, pos } = reader;
      switch (tag) {
        case MetricTag.name:
          metric.nameStart = pos;
          metric.nameEnd = at;
          break;
        case MetricTag.description:
          metric.descriptionStart = pos;
          metric.descriptionEnd = at;
          break;
        case MetricTag.unit:
          metric.unitStart = pos;
          metric.unitEnd = at;
          break;
        case MetricTag.gauge:
        case MetricTag.sum:
        case MetricTag.histogram:
        case MetricTag.exponentialHistogram:
        case MetricTag.summary:
          if (kind !== 0) throw malformed('a metric has more than one of gauge, sum, histogram and summary');
          kind = tag;
          dataStart = pos;
          dataEnd = at;
      }
    }
    if (dataStart === dataEnd) return;
    reader.pos = dataStart;
    metric.meaning = this.#meaningOf(kind, dataEnd);
    this.#scan.header.point.family = this.#addFamily(metric);
    reader.pos = dataStart;
    this.#readPoints(kind, dataEnd);
  }

  #meaningOf(kind: number, end: number): PackedMeaning {
    if (kind === MetricTag.gauge) return GAUGE;
    if (kind === MetricTag.summary) return SUMMARY;
    const { reader } = this.#scan;
    let temporality = 0;
    let isMonotonic = false;
    for (let at = reader.pos; at < end;) {
      at = reader.field(at, end);
      if (reader.tag === DataTag.aggregationTemporality) temporality = reader.varint(at);
      else if (reader.tag === DataTag.isMonotonic) isMonotonic = reader.varint(at) !== 0;
    }
    if (temporality >= TEMPORALITIES.length) temporality = 0;
    this.#scan.isDelta = temporality === DELTA;
    if (kind === MetricTag.sum) return (isMonotonic ? COUNTERS : UP_DOWN_COUNTERS)[temporality]!;
    return (kind === MetricTag.histogram ? HISTOGRAMS : NATIVE_HISTOGRAMS)[temporality]!;
  }

  #addFamily(metric: MetricHeader): number {
    const { reader, builder } = this.#scan;
    const { dictionary } = builder;
    const names = this.#convention.metricNames(metric);
    return builder.family(
      names,
      dictionary.originalName(names, reader, metric.nameStart, metric.nameEnd),
      dictionary.bytes(reader, metric.unitStart, metric.unitEnd),
      dictionary.bytes(reader, metric.descriptionStart, metric.descriptionEnd),
      metric.meaning,
    );
  }

  #readPoints(kind: number, dataEnd: number): void {
    const scan = this.#scan;
    const { reader, header } = scan;
    for (let end; (end = reader.seek(DataTag.dataPoints, dataEnd)) >= 0; reader.pos = end) {
      let isKept: boolean;
      if (kind === MetricTag.gauge || kind === MetricTag.sum) isKept = readNumberPoint(scan, end);
      else if (kind === MetricTag.histogram) isKept = readHistogramPoint(scan, end);
      else if (kind === MetricTag.summary) isKept = readSummaryPoint(scan, end);
      else isKept = readExponentialPoint(scan, end);
      if (!isKept) continue;
      this.#latestMs = Math.max(this.#latestMs, header.point.timeMs || scan.builder.rules.receivedMs);
      if (header.exemplarsAt !== 0) readExemplars(scan, end);
    }
  }
}

const DATA_TAGS = [
  MetricTag.gauge,
  MetricTag.sum,
  MetricTag.histogram,
  MetricTag.exponentialHistogram,
  MetricTag.summary,
];

/** For resources that are refused unread. */
export function countPoints(reader: ProtoReader, resources: readonly number[]): number {
  let points = 0;
  const ignore = (): void => {};
  const item = (end: number): void => {
    const start = reader.pos;
    for (const tag of DATA_TAGS) {
      reader.pos = start;
      const dataEnd = reader.seek(tag, end);
      for (let pointEnd; (pointEnd = reader.seek(DataTag.dataPoints, dataEnd)) >= 0; reader.pos = pointEnd) points++;
    }
  };
  walkResources(reader, resources, { beginResource: ignore, beginScope: ignore, endResource: ignore, item });
  return points;
}
