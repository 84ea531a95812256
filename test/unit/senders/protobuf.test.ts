import { expect, it } from 'vitest';
import { scanFamilies } from '../../support/scanned.ts';
import { labelList } from '../../support/senders.ts';

const exemplar = (id: string, value: number) => ({
  labels: labelList({ trace_id: id }),
  value,
  timestamp: { seconds: 1_700_000_000, nanos: 5_999_999 },
});
const histogram = (fields, type = 'histogram') => scanFamilies([{ name: 'h', type, metrics: [{ histogram: fields }] }]);
const NATIVE = { count: 4, sum: 9, schema: -1, zeroThreshold: 0.001, zeroCount: 1 };
const SIDES = {
  positiveSpans: [{ offset: -2, length: 2 }],
  positiveDeltas: [2, -2],
  negativeSpans: [{ offset: 0, length: 1 }],
  negativeDeltas: [1],
};

it("keeps a counter's time, start time, exemplar and unit", () => {
  const counter = { value: 7, exemplar: exemplar('a', 1), created: { seconds: 1000 } };
  const { samples, entries } = scanFamilies([
    { name: 'sent_total', help: 'Sent', unit: 'bytes', metrics: [{ counter, timestampMs: 2_000_000 }] },
  ]);
  const exemplars = [{ labels: { trace_id: 'a' }, value: 1, timeMs: 1_700_000_000_005 }];
  expect(samples).toMatchObject([{ value: 7, timeMs: 2_000_000, startMs: 1_000_000, exemplars }]);
  expect(entries.sent_total).toMatchObject({ type: 'counter', description: 'Sent', unit: 'bytes' });
});

it('keeps both of two families with one name, but not one series twice', () => {
  const family = (zone) => ({
    name: 'g',
    type: 'gauge',
    metrics: [{ labels: labelList({ zone }), gauge: { value: 1 } }],
  });
  expect(scanFamilies([family('a'), family('b')]).lines).toEqual(['g{zone="a"} 1', 'g{zone="b"} 1']);
  expect(() => scanFamilies([family('a'), family('a')])).toThrow('family "g": "g" has two samples');
});

it('types a metric by its data, and for trpc only if the family and _type agree with that', () => {
  const metrics = [{ labels: labelList({ _name: 'a.b', _type: 'gauge' }), gauge: { value: 1 } }];
  expect(scanFamilies([{ name: 'g', type: 'counter', metrics }]).entries.g.type).toBe('gauge');
  expect(scanFamilies([{ name: 'trpc_g', type: 'counter', metrics }]).entries.a_b.temporality).toBe('unknown');
  expect(scanFamilies([{ name: 'trpc_g', type: 'gauge', metrics }]).entries.a_b).toMatchObject({
    name: 'a.b',
    usage: 'last',
  });
});

it("takes a histogram's count as its last bucket", () => {
  const buckets = [{ upperBound: 1, total: 2, exemplar: exemplar('a', 0.5) }];
  const { lines, points, samples } = histogram({ count: 3, sum: 4, buckets });
  expect(lines).toEqual(['h_bucket{le="+Inf"} 3', 'h_bucket{le="1"} 2', 'h_count{} 3', 'h_sum{} 4']);
  expect([points, samples[0].exemplars.length]).toEqual([1, 1]);
});

it('keeps a last bucket that is not the count', () => {
  const { lines } = histogram({ countFloat: 2.5, buckets: [{ upperBound: Infinity, totalFloat: 1.5 }] });
  expect(lines).toEqual(['h_bucket{le="+Inf"} 1.5', 'h_count{} 2.5', 'h_sum{} 0']);
});

it('keeps a native histogram, with its exemplars', () => {
  const { samples } = histogram({ ...NATIVE, ...SIDES, exemplars: [exemplar('a', 1), exemplar('b', 2)] });
  expect(samples).toMatchObject([
    { name: 'h', histogram: { ...NATIVE, ...SIDES }, exemplars: [{ value: 1 }, { value: 2 }] },
  ]);
});

it("takes a native histogram's lone +Inf bucket for its exemplar only", () => {
  const buckets = [{ upperBound: Infinity, total: 4, exemplar: exemplar('a', 1) }];
  expect(histogram({ ...NATIVE, ...SIDES, buckets }).samples).toMatchObject([{ name: 'h', exemplars: [{ value: 1 }] }]);
});

it('keeps a float gauge histogram as one', () => {
  const side = { positiveSpans: [{ offset: 1, length: 1 }], positiveCounts: [1.5] };
  const { samples, entries } = histogram({ countFloat: 2, zeroCountFloat: 0.5, ...side }, 'gaugehistogram');
  expect(samples).toMatchObject([{ histogram: { count: 2, zeroCount: 0.5, resetHint: 3, ...side } }]);
  expect(entries.h).toMatchObject({ originalType: 'histogram', type: 'gauge' });
});

it('keeps both halves of a histogram that has both', () => {
  const { samples } = histogram({ ...NATIVE, ...SIDES, buckets: [{ upperBound: 1, total: 2 }] });
  expect(samples.map(({ name }) => name)).toEqual(['h', 'h_bucket', 'h_bucket', 'h_count', 'h_sum']);
});

it.each([
  [{ histogram: { ...NATIVE, ...SIDES, positiveDeltas: [1] } }, 'do not agree'],
  [{ histogram: { ...NATIVE, schema: 99 } }, 'do not agree'],
  [{}, 'no value'],
  [{ gauge: {}, counter: {} }, 'more than one value'],
])('refuses the metric %j', (metric, cause) => {
  expect(() => scanFamilies([{ name: 'h', metrics: [metric] }])).toThrow(cause);
});
