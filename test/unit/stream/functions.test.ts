import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { describe, it } from 'vitest';
import { Flag, observeDistribution, observeNumber } from '../../../collector/stream/functions/observe.ts';
import { readState, State, writeState } from '../../../collector/stream/functions/state.ts';
import { linesOf, OFFERS } from '../../../collector/stream/functions/values.ts';
import { ByteWriter } from '../../../collector/wire/byte-writer.ts';
import { DAY, HOUR, MINUTE } from '../../support/rollups.ts';

const TOP_SIZE = 3;
const PLAIN = Flag.Numerator | Flag.Denominator;

/** A sample is a value, or `{ value, timeMs, flags }`. */
function stateOf(kind, samples, rule = {}) {
  const state = new State();
  for (const sample of samples) {
    const { value, timeMs = 0, flags = PLAIN } = typeof sample === 'number' ? { value: sample } : sample;
    if (kind === 'distribution') {
      const run = Float64Array.of(1, value, value, value, value - 10, 0, value, 1);
      observeDistribution(state, rule, kind, flags, run, 0, run.length);
    } else {
      observeNumber(state, rule, kind, flags, timeMs, value, value);
    }
    if (kind === 'top' && state.mayRank(value, TOP_SIZE))
      state.rank({ time: timeMs, value, labels: { flags } }, TOP_SIZE);
  }
  return state;
}

const merged = (...states) => states.reduce((all, state) => all.combine(state, TOP_SIZE), new State());

function valuesOf(kind, value, state, { rule = {}, spanMs = MINUTE } = {}) {
  return linesOf(rule, { labels: {}, kind, unit: null }, value, [[0, state]], spanMs).map(
    ({ points }) => points[0]?.[1],
  );
}

const miss = { value: 1, flags: Flag.Denominator };
const failure = { value: 50, flags: Flag.Failure };

describe('a function', () => {
  const cases = [
    {
      name: 'count adds events',
      kind: 'count',
      parts: [
        [7, 7, 7],
        [7, 7],
      ],
      want: 5,
    },
    { name: 'sum takes negative values', kind: 'sum', parts: [[10, 20], [-5]], want: 25 },
    { name: 'avg is no average of averages', kind: 'avg', parts: [[0.5, 1.5], [4]], want: 2 },
    { name: 'avg does not truncate', kind: 'avg', parts: [[10, 20], [5]], want: 35 / 3 },
    { name: 'max does not start at 0', kind: 'max', parts: [[-5], [-2]], want: -2 },
    { name: 'min looks at every part', kind: 'min', parts: [[3, 9], [-7]], want: -7 },
    {
      name: 'last goes by time, not arrival',
      kind: 'last',
      parts: [[{ value: 8, timeMs: 50 }], [{ value: 5, timeMs: 10 }]],
      want: 8,
    },
    { name: 'percent runs from 0 to 1', kind: 'percent', parts: [[1, 1], [miss]], want: 2 / 3 },
    {
      name: 'rate has no value over nothing',
      kind: 'rate',
      parts: [[{ value: 1, flags: Flag.Numerator }]],
      want: undefined,
    },
    {
      name: 'apdex fails a quick failure',
      kind: 'apdex',
      parts: [
        [100, 300, 500, 501],
        [2000, 2001, failure],
      ],
      want: 4 / 7,
    },
  ];
  for (const { name, kind, parts, want } of cases) {
    it(name, () => assert.deepEqual(valuesOf(kind, kind, merged(...parts.map((part) => stateOf(kind, part)))), [want]));
  }

  it('cpm divides by the minutes in the row, and weighs a count by its size', () => {
    const state = stateOf('cpm', [{ value: 150, flags: PLAIN | Flag.Amount }]);
    const rates = [MINUTE, HOUR, DAY].flatMap((spanMs) => valuesOf('cpm', 'cpm', state, { spanMs }));
    assert.deepEqual(rates, [150, 2.5, 150 / 1440]);
  });

  it('histogram counts from each lower bound, and the last bucket takes the rest', () => {
    const rule = { step: 100, buckets: 20 };
    const counts = valuesOf('histogram', 'buckets', stateOf('histogram', [0, 99, 100, 250, 2000, 9999], rule), {
      rule,
    });
    assert.deepEqual(counts, [2, 1, 1, ...Array(17).fill(0), 2]);
  });

  it('percentile gives the bucket of the nearest rank', () => {
    const percentiles = (samples) =>
      ['p50', 'p75', 'p90', 'p95', 'p99'].flatMap((p) =>
        valuesOf('percentile', p, stateOf('percentile', samples, { step: 10 })),
      );
    assert.deepEqual(percentiles([5, 12, 19, 25, 38, 41, 57, 99, 250, 1234]), [30, 90, 250, 1230, 1230]);
    assert.deepEqual(percentiles([10, 20, 1000]), [20, 20, 1000, 1000, 1000]);
  });

  it('percentile with no step is within 2.5% at any scale', async () => {
    await fc.assert(
      fc.property(fc.double({ min: 1e-12, max: 1e15, noNaN: true }), fc.constantFrom(1, -1), (size, sign) => {
        const [median] = valuesOf('percentile', 'p50', stateOf('percentile', [size * sign]));
        assert.ok(median / (size * sign) >= 0.975 && median / (size * sign) < 1.000001, `${median}`);
      }),
    );
  });

  it('percentile keeps few buckets, however the values spread', () => {
    const state = stateOf(
      'percentile',
      Array.from({ length: 100_000 }, (_, value) => value * 10),
      { step: 10 },
    );
    assert.ok(state.buckets.size < 1500, `${state.buckets.size}`);
  });

  it('top keeps the greatest in whatever order they come, and of equals the earliest', () => {
    const ranked = (samples) => stateOf('top', samples).top.map(({ value, time }) => [value, time]);
    assert.deepEqual(ranked([900, 100, 200, 500]), [
      [900, 0],
      [500, 0],
      [200, 0],
    ]);
    assert.deepEqual(ranked([4, 2, 1, 3].map((timeMs) => ({ value: 5, timeMs }))), [
      [5, 1],
      [5, 2],
      [5, 3],
    ]);
  });
});

describe.each(Object.keys(OFFERS).filter((kind) => kind !== 'totals'))('combine for %s', (kind) => {
  const rule = { step: 10 };
  // Whole numbers, since floating-point addition is associative only up to rounding.
  const samples = fc.array(
    fc.record({ value: fc.integer({ min: -30, max: 3000 }), timeMs: fc.nat(3), flags: fc.nat(15) }),
  );

  it('is commutative and associative, and gives what the samples give together', async () => {
    await fc.assert(
      fc.property(samples, samples, samples, (first, second, third) => {
        const parts = [first, second, third];
        const [a, b, c] = parts.map((part) => stateOf(kind, part, rule));
        assert.deepEqual(merged(a, b), merged(b, a));
        assert.deepEqual(merged(merged(a, b), c), merged(a, merged(b, c)));
        assert.deepEqual(merged(a, b, c), stateOf(kind, parts.flat(), rule));
      }),
    );
  });

  it('survives being stored', async () => {
    await fc.assert(
      fc.property(samples, (part) => {
        const out = new ByteWriter();
        writeState(out, stateOf(kind, part, rule));
        assert.deepEqual(readState(out, 0, out.length), stateOf(kind, part, rule));
      }),
    );
  });
});
