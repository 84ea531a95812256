/** Reads remote write with the real snappy library and protobufjs, and checks it against the specification. */
import assert from 'node:assert/strict';
import { uncompressSync } from 'snappy';
import { METRIC_TYPES, REMOTE_WRITE } from '../../collector/wire/remote-write.ts';
import { protobufTypeOf } from '../../collector/wire/schema.ts';

// A sample's value is read as an integer, which shows a NaN's bits.
const { Sample, Histogram } = REMOTE_WRITE.messages;
const WITH_BITS = {
  ...REMOTE_WRITE,
  messages: {
    ...REMOTE_WRITE.messages,
    Sample: { ...Sample, value: [1, 'fixed64'] },
    Histogram: { ...Histogram, sum: [3, 'fixed64'] },
  },
};
const REQUESTS = { 1: protobufTypeOf(WITH_BITS, 'RequestV1'), 2: protobufTypeOf(WITH_BITS, 'RequestV2') };

export const STALE_BITS = 0x7ff0000000000002n;

function doubleOf(bits: bigint): number {
  return new Float64Array(BigUint64Array.of(bits).buffer)[0];
}

/** A series as PromQL writes it, with its labels sorted: `name{a="1",b="2"}`. */
export function seriesText({ __name__, ...labels }): string {
  const pairs = Object.keys(labels)
    .sort()
    .map((name) => `${name}=${JSON.stringify(labels[name])}`);
  return `${__name__}{${pairs.join()}}`;
}

function checkedLabels(pairs: string[][]) {
  pairs.forEach(([name, value], index) => {
    assert.ok(name !== '' && value !== '', `an empty label in ${JSON.stringify(pairs)}`);
    const isInOrder = index === 0 || Buffer.compare(Buffer.from(pairs[index - 1][0]), Buffer.from(name)) < 0;
    assert.ok(isInOrder, `labels are repeated or not in byte order: ${JSON.stringify(pairs)}`);
  });
  return Object.fromEntries(pairs);
}

const numbers = (texts: string[] = []) => texts.map(Number);
const spans = (list = []) => list.map(({ offset = 0, length = 0 }) => ({ offset, length }));

function histogramOf(raw) {
  return {
    count: Number(raw.countInt ?? raw.countFloat ?? 0),
    sum: doubleOf(BigInt(raw.sum ?? 0)),
    schema: raw.schema ?? 0,
    zeroThreshold: raw.zeroThreshold ?? 0,
    zeroCount: Number(raw.zeroCountInt ?? raw.zeroCountFloat ?? 0),
    positiveSpans: spans(raw.positiveSpans),
    positiveDeltas: numbers(raw.positiveDeltas),
    negativeSpans: spans(raw.negativeSpans),
    negativeDeltas: numbers(raw.negativeDeltas),
    resetHint: raw.resetHint ?? 0,
    ...(raw.positiveCounts && { positiveCounts: raw.positiveCounts }),
    ...(raw.negativeCounts && { negativeCounts: raw.negativeCounts }),
    ...(raw.customValues && { customValues: raw.customValues }),
  };
}

/** One entry of `samples` for each sample or native histogram, in the order sent. `metadata` is version 1's. */
export function decodeWrite(body: Buffer, version: 1 | 2 = 1) {
  const type = REQUESTS[version];
  const {
    timeseries = [],
    symbols = [],
    metadata = [],
  } = type.toObject(type.decode(uncompressSync(body)), { longs: String });
  if (version === 2) assert.equal(symbols[0], '');
  const labelsOf = ({ labels = [], labelRefs = [] }) =>
    checkedLabels([
      ...labels.map(({ name = '', value = '' }) => [name, value]),
      ...labelRefs.flatMap((ref, index) => (index % 2 === 0 ? [[symbols[ref], symbols[labelRefs[index + 1]]]] : [])),
    ]);

  const samples = timeseries.flatMap((series) => {
    const labels = labelsOf(series);
    assert.ok(labels.__name__, 'a series has no name');
    const exemplars = (series.exemplars ?? []).map((exemplar) => ({
      labels: labelsOf(exemplar),
      value: exemplar.value ?? 0,
      timeMs: Number(exemplar.timestamp ?? 0),
    }));
    const { type = 0, helpRef = 0, unitRef = 0 } = series.metadata ?? {};
    const common = (raw, bits) => ({
      name: labels.__name__,
      series: seriesText(labels),
      labels,
      value: doubleOf(BigInt(bits)),
      bits: BigInt(bits),
      timeMs: Number(raw.timestamp ?? 0),
      startMs: Number(raw.startTimestamp ?? 0),
      exemplars,
      ...(version === 2 && { metadata: { type: METRIC_TYPES[type], help: symbols[helpRef], unit: symbols[unitRef] } }),
    });
    return [
      ...(series.samples ?? []).map((raw) => common(raw, raw.value ?? 0)),
      ...(series.histograms ?? []).map((raw) => ({ ...common(raw, raw.sum ?? 0), histogram: histogramOf(raw) })),
    ];
  });
  return {
    samples,
    metadata: metadata.map(({ type = 0, familyName, help = '', unit = '' }) => ({
      name: familyName,
      type: METRIC_TYPES[type],
      help,
      unit,
    })),
  };
}
