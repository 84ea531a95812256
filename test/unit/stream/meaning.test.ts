import assert from 'node:assert/strict';
import { describe, it } from 'vitest';
import { tenant } from '../../support/collector.ts';
import { ERROR, logRecord, logsRequest, span, spansRequest } from '../../support/events.ts';
import { attributes, counter, CUMULATIVE, DELTA, gauge, nanos, point } from '../../support/otlp.ts';
import { Rig } from '../../support/rollup-rig.ts';
import { DAY, delta, HOUR, MINUTE, rule, SECOND, since, YESTERDAY as T } from '../../support/rollups.ts';

const LONG_AGO = T - DAY;
const rigOf = (fields = {}, more = {}) => new Rig({ rollups: [rule('r', fields)], ...more });

function histogram(
  temporality,
  timeMs,
  bucketCounts,
  { sum = 1, startMs = LONG_AGO, bounds = [1, 2], labels = {} } = {},
) {
  const times = { timeUnixNano: nanos(timeMs), startTimeUnixNano: nanos(startMs), attributes: attributes(labels) };
  const count = bucketCounts.reduce((a, b) => a + b);
  const dataPoints = [{ ...times, count, sum, explicitBounds: bounds, bucketCounts }];
  return { name: 'wait', unit: 's', histogram: { aggregationTemporality: temporality, dataPoints } };
}

function exponential(timeMs, scale, offset, bucketCounts, aggregationTemporality = CUMULATIVE) {
  const count = bucketCounts.reduce((a, b) => a + b);
  const dataPoints = [{ timeUnixNano: nanos(timeMs), scale, count, sum: count, positive: { offset, bucketCounts } }];
  return { name: 'size', exponentialHistogram: { aggregationTemporality, dataPoints } };
}

describe('a cumulative counter', () => {
  const at = (second, value, startMs = LONG_AGO) => since(startMs, value, T + second * SECOND);
  const cases = [
    { name: 'gives only a baseline at first', points: [at(1, 100)], want: 0 },
    { name: 'takes a fall for a reset', points: [at(1, 100), at(2, 130), at(3, 10), at(4, 25)], want: 55 },
    {
      name: 'takes a new start for a reset, though it has not fallen',
      points: [at(1, 5), at(9, 8, T + 4000)],
      want: 8,
    },
    { name: 'takes no wobble in the start for a reset', points: [at(1, 5), at(9, 8, LONG_AGO + 3)], want: 3 },
    { name: 'ignores a start that is the point itself', points: [at(1, 5, T + 1000), at(9, 8, T + 9000)], want: 3 },
    { name: 'skips an older point', points: [at(5, 100), at(3, 90), at(6, 101)], want: 1, skipped: 1 },
    { name: 'skips a repeated point', points: [at(1, 1), at(5, 9), at(5, 9)], want: 8, skipped: 1 },
    { name: 'passes over a staleness marker', points: [at(1, 7), { ...at(2, 0), flags: 1 }, at(3, 9)], want: 2 },
  ];
  for (const { name, points, want, skipped } of cases) {
    it(name, async () => {
      const rig = rigOf();
      for (const one of points) await rig.feed([counter('sold', [one])]);
      assert.deepEqual(await rig.values('r'), [want]);
      assert.equal(rig.tallies.r.out_of_order, skipped);
    });
  }

  it('counts in full if it began after the rule did', async () => {
    const rig = rigOf();
    await rig.feed([counter('sold', [since(Date.now() + 1, 7, Date.now() + SECOND)])]);
    assert.deepEqual(await rig.values('r'), [7]);
  });

  it('is followed apart for each pod and metric', async () => {
    const rig = rigOf();
    const both = (timeMs, a, b) => [point(a, timeMs, { pod: 'a' }), point(b, timeMs, { pod: 'b' })];
    await rig.feed([counter('x', both(T, 100, 5)), counter('y', both(T, 1000, 50))]);
    await rig.feed([counter('x', both(T + 1, 110, 6)), counter('y', both(T + 1, 1100, 70))]);
    assert.deepEqual(await rig.values('r'), [131]);
  });
});

describe('function auto', () => {
  it('never adds different units or kinds together', async () => {
    const rig = rigOf();
    const deltas = [delta('a', [point(1, T)], { unit: 's' }), delta('b', [point(20, T)], { unit: 'ms' })];
    await rig.feed([...deltas, delta('c', [point(2, T)], { unit: 's' }), gauge('d', [point(400, T)], { unit: 's' })]);
    const found = (await rig.series('r')).map(({ kind, unit, points }) => `${kind} ${points[0][1]} ${unit}`);
    assert.deepEqual(found, ['gauge 400 s', 'sum 20 ms', 'sum 3 s']);
  });

  it('reads a cumulative sum that may fall as a level', async () => {
    const rig = rigOf();
    const dataPoints = [point(9, T), point(4, T + 1)];
    await rig.feed([{ name: 'queue', sum: { aggregationTemporality: CUMULATIVE, dataPoints } }]);
    assert.deepEqual([await rig.values('r'), await rig.values('r', { value: 'max' })], [[4], [9]]);
  });

  it('counts a series of unknown meaning, and uses it only if the rule says what it is', async () => {
    const rig = new Rig({ rollups: [rule('r'), rule('told', { assume: 'cumulative' })] });
    await rig.feed([counter('what', [point(5, T), point(8, T + 1)], { temporality: 0 })]);
    assert.deepEqual(rig.tallies.r, { matched: 2, unknown_semantics: 2 });
    assert.deepEqual([await rig.values('r'), await rig.values('told')], [[], [3]]);
  });

  it('counts what is not a number, or lies in the future, and keeps the rest', async () => {
    const rig = rigOf();
    await rig.feed([delta('a', [point(NaN, T), point(Infinity, T + 1), point(2, T + 2), point(5, Date.now() + HOUR)])]);
    assert.deepEqual(rig.tallies.r, { matched: 4, not_a_number: 2, future: 1 });
    assert.deepEqual(await rig.values('r'), [2]);
  });

  it('merges delta and cumulative histograms, across a reset, into percentiles', async () => {
    const rig = rigOf();
    const labels = { pod: 'b' };
    await rig.feed([histogram(DELTA, T, [1, 0, 0], { sum: 0.5 })]);
    await rig.feed([histogram(CUMULATIVE, T, [50, 50, 50], { sum: 900, labels })]);
    await rig.feed([histogram(CUMULATIVE, T + 1, [51, 54, 50], { sum: 907, labels })]);
    await rig.feed([histogram(CUMULATIVE, T + 2, [0, 0, 2], { sum: 8.5, labels })]);
    const read = (value) => rig.values('r', { value });
    assert.deepEqual(await read('buckets'), [2, 6, 8]);
    assert.deepEqual((await Promise.all(['p50', 'p12.5', 'p99', 'avg', 'max'].map(read))).flat(), [1.5, 0.5, 2, 2]);
  });

  it('follows an exponential histogram that lowers its scale', async () => {
    const rig = rigOf();
    // Four buckets from 1 to 4 become two, and one observation is added between 4 and 8.
    await rig.feed([exponential(T, 1, 0, [1, 2, 3, 4])]);
    await rig.feed([exponential(T + 1, 0, 0, [3, 7, 1])]);
    assert.deepEqual([await rig.values('r', { value: 'count' }), await rig.values('r')], [[1], [6]]);
  });

  it("gives a summary's average, since quantiles do not merge", async () => {
    const rig = new Rig({ rollups: [rule('r'), rule('p', { function: 'percentile' })] });
    const at = (timeMs, count, sum) => ({
      timeUnixNano: nanos(timeMs),
      count,
      sum,
      quantileValues: [{ quantile: 0.5, value: 9 }],
    });
    await rig.feed([{ name: 's', summary: { dataPoints: [at(T, 10, 100), at(T + 1, 14, 112)] } }]);
    assert.deepEqual(await rig.values('r'), [3]);
    assert.equal(rig.tallies.p.unsuitable, 2);
  });
});

describe('a named function on metrics', () => {
  const status = (code, ...values) => values.map((value, index) => point(value, T + index, { 'http.status': code }));
  const requests = [counter('requests', [...status('200', 100, 190), ...status('503', 7, 17)])];
  const failed = { labels: { 'http.status': '5*' } };
  const cases = [
    { fields: { function: 'sum' }, want: 100 },
    { fields: { function: 'cpm' }, want: 100 },
    { fields: { function: 'count' }, want: 4 },
    { fields: { function: 'max' }, want: 190 },
    { fields: { function: 'percent', numerator: failed }, want: 0.1 },
    { fields: { function: 'rate', numerator: failed, denominator: { labels: { http_status: 200 } } }, want: 1 / 9 },
    { fields: { function: 'sum', match: { not_labels: failed.labels } }, want: 90 },
  ];
  it.each(cases)('$fields gives $want for a counter', async ({ fields, want }) => {
    const rig = rigOf(fields);
    await rig.feed(requests);
    assert.deepEqual(await rig.values('r'), [want]);
  });

  it('apdex reads the buckets of a histogram', async () => {
    const rig = rigOf({ function: 'apdex', threshold: 1 });
    await rig.feed([histogram(DELTA, T, [6, 2, 2])]);
    assert.deepEqual(await rig.values('r'), [0.7]);
  });
});

describe('grouping', () => {
  it('keeps the labels named, in either spelling, and leaves out one that is missing', async () => {
    const rig = rigOf({ by: ['service.name', '__name__', 'zone'] });
    await rig.feed([
      delta('a.b', [point(1, T, { zone: 'x', pod: '1' }), point(2, T, { zone: 'x', pod: '2' }), point(4, T)]),
    ]);
    const common = { __name__: 'a_b', service_name: 'cart' };
    assert.deepEqual(
      (await rig.series('r')).map(({ labels, points }) => [labels, points[0][1]]),
      [
        [{ ...common, zone: 'x' }, 3],
        [common, 4],
      ],
    );
    assert.deepEqual(await rig.values('r', { labels: { zone: '' } }), [4]);
    await assert.rejects(rig.series('r', { value: 'p99' }), /has no value "p99"; use one of sum, increase/);
  });

  it('keeps tenants apart, though their rules are alike', async () => {
    const rig = new Rig({ rollups: [rule('r'), rule('r', { dataid: 1002 })] });
    await rig.feed([delta('a', [point(1, T)])]);
    await rig.feed([delta('a', [point(20, T)])], { dataid: 1002 });
    assert.deepEqual([await rig.values('r'), await rig.values('r', { dataid: 1002 })], [[1], [20]]);
  });
});

describe('spans and logs', () => {
  const traceId = (number) => String(number).padStart(32, '0');

  it('keep the slowest, with their trace ids, across rounds and minutes', async () => {
    const rig = rigOf({ source: 'spans', function: 'top', size: 2, match: { name: 'SELECT*' }, by: ['service_name'] });
    const statement = (ms, endMs) =>
      span('SELECT carts', ms, { endMs, traceId: traceId(ms), labels: { 'db.query.text': `q${ms}` } });
    await rig.feed(spansRequest([statement(900, T), statement(100, T), span('GET /', 5000, { endMs: T })]));
    await rig.feed(spansRequest([statement(200, T), statement(500, T + MINUTE)]));
    const slowest = async (query) =>
      (await rig.read('top', 'r', query)).groups[0].records.map((one) => [
        one.value,
        one.trace_id,
        one.labels.db_query_text,
      ]);
    const of = (ms) => [ms, traceId(ms), `q${ms}`];
    assert.deepEqual(await slowest({ to: T }), [of(900), of(200)]);
    for (const step of ['minute', 'hour', 'day']) assert.deepEqual(await slowest({ step }), [of(900), of(500)]);
  });

  it('are counted by condition, and measured by an attribute', async () => {
    const rig = new Rig({
      rollups: [
        rule('slow', { source: 'spans', function: 'percent', numerator: { min: 300 } }),
        rule('apdex', { source: 'spans', function: 'apdex' }),
        rule('timeouts', { source: 'logs', match: { body: '*timed out*' } }),
        rule('bytes', { source: 'logs', function: 'sum', value_from: 'size' }),
      ],
    });
    const spans = [span('a', 100, { endMs: T }), span('a', 300, { endMs: T, status: { code: ERROR } })];
    await rig.feed(spansRequest(spans));
    await rig.feed(
      logsRequest([logRecord('it timed out', { timeMs: T, labels: { size: '12' } }), logRecord('ok', { timeMs: T })]),
    );
    const values = await Promise.all(['slow', 'apdex', 'timeouts', 'bytes'].map((name) => rig.values(name)));
    assert.deepEqual(values, [[0.5], [0.5], [1], [12]]);
    assert.equal(rig.tallies.bytes.not_a_number, 1);
  });
});

describe('deltas: cumulative', () => {
  const totalsOf = async (rig) =>
    (await rig.letters()).flatMap(({ points }) => points.map(([timeMs, , value]) => [timeMs - T, value]));
  const tenants = [tenant(1001, { deltas: 'cumulative' })];

  it('adds a late delta just after the last point, and goes on after a crash', async () => {
    const rig = new Rig({ tenants });
    await rig.feed([delta('hits', [point(5, T + 10), point(3, T + 20)]), gauge('level', [point(1, T)])]);
    await rig.crash();
    await rig.feed([delta('hits', [point(4, T)], { description: 'Edited since' })]);
    assert.deepEqual(await totalsOf(rig), [
      [10, 5],
      [20, 8],
      [21, 12],
    ]);
  });

  it('adds up histograms, and starts again when the bounds change', async () => {
    const rig = new Rig({ tenants });
    await rig.feed([histogram(DELTA, T, [1, 2, 3])]);
    await rig.feed([histogram(DELTA, T + 1, [1, 0, 1])]);
    await rig.feed([histogram(DELTA, T + 2, [1, 1], { bounds: [5] })]);
    assert.deepEqual(await totalsOf(rig), [
      [0, { count: 6, sum: 1, bounds: [1, 2], values: [1, 3] }],
      [1, { count: 8, sum: 2, bounds: [1, 2], values: [2, 4] }],
      [2, { count: 2, sum: 1, bounds: [5], values: [1] }],
    ]);
  });

  it('adds up exponential histograms at the coarser scale, and lowers it as they spread', async () => {
    const rig = new Rig({ tenants });
    await rig.feed([exponential(T, 1, 0, [1, 2, 3, 4], DELTA)]);
    await rig.feed([exponential(T + 1, 0, 1, [10, 20], DELTA)]);
    await rig.feed([exponential(T + 2, 0, 400, [1], DELTA)]);
    const [, [, second], [, third]] = await totalsOf(rig);
    assert.deepEqual([second.schema, second.count, second.positive], [0, 40, { firstIndex: 1, counts: [3, 17, 20] }]);
    assert.deepEqual([third.schema, third.count, third.positive.counts.slice(0, 3)], [-1, 41, [20, 20, 0]]);
  });

  it('leaves out what a rule drops', async () => {
    const rig = new Rig({ tenants, rollups: [rule('r', { match: { name: 'noisy' }, drop_raw: true })] });
    await rig.feed([delta('noisy', [point(5, T)]), delta('hits', [point(3, T)])]);
    assert.deepEqual(await totalsOf(rig), [[0, 3]]);
  });
});
