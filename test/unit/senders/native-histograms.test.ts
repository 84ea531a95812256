import { describe, expect, it } from 'vitest';
import { scanFamilies, scanWrite } from '../../support/scanned.ts';

const spans = (...pairs: number[][]) => pairs.map(([offset, length]) => ({ offset, length }));
const INTEGER = { countInt: 3, sum: 1, positiveSpans: spans([-1, 2]), positiveDeltas: [2, -1] };
const FLOAT = { countFloat: 3, sum: 1, positiveSpans: spans([-1, 2]), positiveCounts: [2, 1] };
const CUSTOM = { ...INTEGER, schema: -53, positiveSpans: spans([1, 2]), customValues: [-1, 5] };

describe.each([1, 2])('remote write %i', (version) => {
  const scan = (histogram) => scanWrite(version, [{ labels: { __name__: 'h' }, histograms: [histogram] }]);

  it.each([
    [
      'both sides and zeros',
      { ...INTEGER, countInt: 8, zeroCountInt: 1, negativeSpans: spans([-3, 1]), negativeDeltas: [4] },
    ],
    ['empty and adjacent spans', { ...INTEGER, positiveSpans: spans([-1, 1], [0, 0], [0, 1]) }],
    ['observed NaNs', { ...INTEGER, countInt: 4, sum: NaN }],
    ['counts past 2^53', { ...INTEGER, countInt: '18014398509481990', zeroCountInt: '18014398509481987' }],
    ['float buckets that miss the count', { ...FLOAT, countFloat: 3.0000001 }],
    ['custom buckets up to +Inf', CUSTOM],
    ['no custom bound but +Inf', { countInt: 1, schema: -53, positiveSpans: spans([0, 1]), positiveDeltas: [1] }],
  ])('keeps a native histogram with %s', (_, histogram) => {
    expect(scan(histogram)).toMatchObject({ samples: [{ name: 'h' }], rejected: [] });
  });

  it.each([
    ['a count above its buckets', { ...INTEGER, countInt: 4 }],
    ['a count below its buckets, beside NaNs', { ...INTEGER, countInt: 2, sum: NaN }],
    ['a bucket below zero', { ...INTEGER, positiveDeltas: [4, -5] }],
    ['a later span that goes back', { ...INTEGER, positiveSpans: spans([0, 1], [-1, 1]) }],
    ['float buckets under an integer count', { ...FLOAT, countFloat: undefined, countInt: 0 }],
    ['integer buckets under a float count', { ...INTEGER, countInt: undefined, countFloat: 3 }],
    ['a float bucket below zero', { ...FLOAT, positiveCounts: [4, -1] }],
    ['a float count below zero', { ...FLOAT, countFloat: -3 }],
    ['a float zero count below zero', { ...FLOAT, zeroCountFloat: -1 }],
    ['custom bounds in an exponential schema', { ...INTEGER, customValues: [1] }],
    ['custom bounds that repeat', { ...CUSTOM, customValues: [5, 5] }],
    ['the custom bound +Inf', { ...CUSTOM, customValues: [1, Infinity] }],
    ['the custom bound NaN', { ...CUSTOM, customValues: [NaN, 1] }],
    ['too few custom bounds', { ...CUSTOM, customValues: [1] }],
    ['a custom bucket before the first', { ...CUSTOM, positiveSpans: spans([-1, 2]) }],
    ['custom and negative buckets', { ...CUSTOM, negativeSpans: spans([0, 1]), negativeDeltas: [0] }],
    ['custom buckets and a zero threshold', { ...CUSTOM, zeroThreshold: 0.1 }],
    ['custom buckets and zeros', { ...CUSTOM, countInt: 4, zeroCountInt: 1 }],
  ])('refuses a native histogram with %s', (_, histogram) => {
    expect(scan(histogram)).toMatchObject({ samples: [], rejected: [{ reason: 'invalid_value', samples: 1 }] });
  });
});

describe('a push', () => {
  const scan = (histogram) => scanFamilies([{ name: 'h', type: 'histogram', metrics: [{ histogram }] }]);

  it('is refused for a native histogram whose buckets miss its count', () => {
    expect(() => scan({ ...INTEGER, count: 4 })).toThrow('do not agree');
  });

  it('may hold a float histogram that has counted nothing', () => {
    const side = { positiveSpans: spans([0, 1]), positiveCounts: [0] };
    expect(scan(side).samples).toMatchObject([{ histogram: { count: 0, ...side } }]);
  });
});
