import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, it } from 'vitest';
import { Collector, tenant } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { counter, DELTA, gauge, nanos, point, pushMetrics } from '../support/otlp.ts';
import { startPrometheus } from '../support/prometheus.ts';
import {
  caughtUp,
  DAY,
  delta,
  expectPoints,
  HOUR,
  MINUTE,
  QUICK,
  readRollup,
  rule,
  SECOND,
  since,
  YESTERDAY as T,
} from '../support/rollups.ts';
import { Sink } from '../support/sink.ts';

const named = (name: string, fields = {}) => rule(name, { match: { name }, by: ['service_name'], ...fields });

async function push(collector, ...metrics) {
  assert.equal((await pushMetrics(collector, metrics)).status, 200);
}

const statusOf = async (collector, name: string) =>
  (await collector.status()).tenants[0].rollups.find((status) => status.name === name);

describe('a collector with rules', () => {
  let collector: Collector;
  let sink: Sink;
  let config;
  beforeAll(async () => {
    sink = await Sink.start();
    const rollups = [
      rule('hits', { source: 'metrics', match: { name: 'http_*' }, by: ['service_name'], function: 'auto' }),
      ...['late', 'steady', 'level', 'untyped'].map((name) => named(name)),
      named('crowd', { by: ['user'], max_series: 2 }),
    ];
    config = { remote_write: [sink.backend()], stream: QUICK, rollups };
    collector = await Collector.start(config);
  });

  it('C29: gives a counter its increase across a reset and a restart', async () => {
    const at = (second, value, startMs = T - DAY) =>
      counter('http.requests', [since(startMs, value, T + second * SECOND)]);
    const resetMs = T + 30 * SECOND;
    for (const metric of [at(10, 100), at(25, 130), at(40, 5, resetMs), at(55, 20, resetMs)])
      await push(collector, metric);
    await expectPoints(collector, 'hits', [[T, 50]]);
    await collector.restart();
    await push(collector, at(70, 35, resetMs));
    await expectPoints(collector, 'hits', [
      [T, 50],
      [T + MINUTE, 15],
    ]);
    await expectPoints(collector, 'hits', [[T, 20]], { value: 'last', to: T });
    assert.deepEqual((await readRollup(collector, 'hits'))[0].labels, { service_name: 'cart' });
  });

  it('C30: adds late data to its own minute, hour and day, and counts what is too old', async () => {
    for (const [second, value, sum] of [
      [10, 3, 3],
      [50, 4, 7],
      [55, 5, 12],
    ]) {
      await push(collector, delta('late', [point(value, T + second * SECOND)]));
      for (const step of ['minute', 'hour', 'day']) await expectPoints(collector, 'late', [[T, sum]], { step });
    }
    await push(collector, delta('late', [point(1, T - 200 * DAY)]));
    await eventually(async () => assert.deepEqual((await statusOf(collector, 'late')).skipped, { too_old: 1 }));
    assert.equal(
      await collector.metric('metricmeta_rollup_skipped_points_total', { rule: 'late', reason: 'too_old' }),
      1,
    );
  });

  it('C32: makes hours from what was in the minutes', async () => {
    await push(
      collector,
      delta(
        'steady',
        Array.from({ length: 60 }, (_, minute) => point(1, T + HOUR + minute * MINUTE)),
      ),
    );
    await push(collector, gauge('level', [point(10, T), point(10, T + 1), point(10, T + 2), point(50, T + MINUTE)]));
    await expectPoints(collector, 'steady', [[T + HOUR, 60]], { step: 'hour' });
    await expectPoints(collector, 'steady', [[T, 60]], { step: 'day' });
    for (const [value, want] of Object.entries({ min: 10, max: 50, last: 50, avg: 20 })) {
      await expectPoints(collector, 'level', [[T, want]], { step: 'hour', value });
    }
  });

  it('reports a series with no type, rather than guess', async () => {
    await collector.fetch('/metrics/job/etl', { method: 'POST', body: 'untyped 5\n' });
    await eventually(async () =>
      assert.deepEqual((await statusOf(collector, 'untyped')).skipped, { unknown_semantics: 1 }),
    );
    assert.deepEqual(await readRollup(collector, 'untyped'), []);
  });

  it('shows a rule over its limit as throttled, and forwards every sample', async () => {
    await push(
      collector,
      delta(
        'crowd',
        ['a', 'b', 'c'].map((user) => point(1, T, { user })),
      ),
    );
    await eventually(async () => assert.equal((await statusOf(collector, 'crowd')).throttled, 'rule_series'));
    assert.equal((await readRollup(collector, 'crowd')).length, 2);
    await sink.received(3, 'crowd');
  });

  it('takes a rule that is added, changed, suspended and removed while it runs', async () => {
    const change = (...rules) => collector.reconfigure({ ...config, rollups: [...config.rollups, ...rules] });
    const send = (value) => push(collector, delta('live', [point(value, T)]));
    await send(1);
    await change(named('live', { drop_raw: true }));
    await send(20);
    const { revision } = await statusOf(collector, 'live');
    await change(named('live', { drop_raw: true, function: 'max' }));
    await send(300);
    await change(named('live', { drop_raw: true, function: 'max', suspend: true }));
    await send(4000);
    await caughtUp(collector);
    await expectPoints(collector, 'live', [[T, 300]]);
    await expectPoints(collector, 'live', [[T, 20]], { revision });
    assert.deepEqual(
      (await sink.received(2, 'live')).map(({ value }) => value),
      [1, 4000],
    );
    await change();
    assert.equal((await collector.fetch('/api/v1/rollups/live')).status, 404);
  });
});

it('a collector keeps nothing for roll-ups until it has a rule, and runs none on a share of the samples', async () => {
  const sink = await Sink.start();
  const config = { remote_write: [sink.backend()], stream: { persist_interval: '1h' } };
  const collector = await Collector.start(config);
  const rollups = [named('hits', { drop_raw: true, export: ['remote_write'] })];
  await collector.stop();
  collector.writeConfig({ ...config, rollups, store: { replicas: 2 } });
  await collector.restart();
  await push(collector, delta('hits', [point(1, T)]));
  await sink.received(1, 'hits');
  assert.match((await statusOf(collector, 'hits')).off, /only its own share/);
  assert.equal((await collector.fetch('/api/v1/rollups/hits')).status, 503);
  assert.ok(!existsSync(join(collector.dataDir, 'rollups.sqlite')));

  // A collector that is told to stop writes and exports what it holds.
  collector.writeConfig({ ...config, rollups });
  await collector.restart();
  await push(collector, delta('hits', [point(7, T)]));
  assert.equal(await collector.stop('SIGTERM'), 0);
  assert.deepEqual(
    sink.samples.filter(({ name }) => name === 'rollup:hits:sum').map(({ value }) => value),
    [7],
  );
});

describe('a real Prometheus', () => {
  const start = Math.floor(Date.now() / MINUTE) * MINUTE - 10 * MINUTE;
  let collector: Collector;
  let prometheus;
  const valuesOf = async (query: string, timeMs?: number) =>
    (await prometheus.query(query, timeMs)).map(({ value }) => Number(value[1]));
  const expectValues = (query: string, want: number[], timeMs?: number) =>
    eventually(async () => assert.deepEqual(await valuesOf(query, timeMs), want));

  beforeAll(async () => {
    prometheus = await startPrometheus({ args: ['--web.enable-otlp-receiver'] });
    collector = await Collector.start({
      tenants: [tenant(1001, { deltas: 'cumulative' })],
      remote_write: [{ url: prometheus.writeUrl, batch_wait: '10ms' }],
      metric_metadata: { flush_interval: '100ms' },
      stream: { ...QUICK, otlp: { url: `${prometheus.url}/api/v1/otlp/v1/metrics` } },
      rollups: [named('orders', { export: ['remote_write'], drop_raw: true }), named('depth', { export: ['otlp'] })],
    });
  });

  it('gives the right rate() of deltas, through a kill', async () => {
    for (let step = 0; step <= 12; step++) {
      await push(collector, delta('hits', [point(30, start + step * 10 * SECOND)]));
      if (step === 5) await caughtUp(collector);
      if (step === 7) await collector.restart();
    }
    const endMs = start + 2 * MINUTE;
    await expectValues('hits', [390], endMs);
    await expectValues('round(rate(hits[2m]), 0.001)', [3], endMs);
    await expectValues('resets(hits[5m])', [0], endMs);
  });

  it('gives the right increase() of delta histograms, classic and exponential', async () => {
    for (let step = 0; step <= 6; step++) {
      const common = { timeUnixNano: nanos(start + step * 10 * SECOND), count: 3, sum: 5 };
      const data = (buckets) => ({ aggregationTemporality: DELTA, dataPoints: [{ ...common, ...buckets }] });
      const classic = { name: 'wait', histogram: data({ explicitBounds: [1], bucketCounts: [1, 2] }) };
      const exponentialHistogram = data({ scale: step % 2, positive: { offset: 0, bucketCounts: [1, 2] } });
      await push(collector, classic, { name: 'size', exponentialHistogram });
    }
    await expectValues('round(increase(wait_bucket{le=~"1|1.0"}[1m]))', [6], start + MINUTE);
    await expectValues('round(histogram_count(increase(size[1m])))', [18], start + MINUTE);
  });

  it('takes exported minutes in place of raw series, and a late correction in the total', async () => {
    await push(
      collector,
      delta('orders', [point(3, start, { user: 'a' }), point(4, start, { user: 'b' })], { unit: '{order}' }),
    );
    await expectValues('rollup:orders:sum{service_name="cart",dataid="1001"}', [7], start);
    await push(collector, delta('orders', [point(5, start + SECOND)], { unit: '{order}' }));
    await expectValues('rollup:orders:sum_total', [12]);
    assert.deepEqual([await valuesOf('rollup:orders:sum', start), await valuesOf('orders', start + MINUTE)], [[7], []]);
    assert.equal(
      await collector.metric('metricmeta_dropped_samples_total', { reason: 'rolled_up' }),
      await collector.metric('metricmeta_dropped_samples_total'),
    );
    await eventually(async () => {
      const { entries } = await (await collector.fetch('/api/v1/catalog?metric=rollup:orders:sum')).json();
      assert.match(JSON.stringify(entries), /\{order\}/);
      assert.match(JSON.stringify(entries), /from the roll-up rule orders/);
    });
  });

  it('takes rows by OTLP', async () => {
    await push(collector, gauge('depth', [point(2, start), point(8, start + SECOND)]));
    await expectValues('rollup:depth:avg{service_name="cart",dataid="1001"}', [5], start);
  });
});
