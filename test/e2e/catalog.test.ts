import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { suggestedQueries } from '../../contract/catalog-promql.ts';
import { tokenDigest } from '../../contract/tokens.ts';
import { Collector, tenant } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { counter, CUMULATIVE, DELTA, gauge, nanos, point, pushMetrics } from '../support/otlp.ts';
import { ROOT } from '../support/process.ts';
import { startPrometheus } from '../support/prometheus.ts';
import { Sink } from '../support/sink.ts';
import { bothStores } from '../support/stores.ts';

const stores = bothStores();
const [, postgres] = stores;
const QUICK = {
  flush_interval: '300ms',
  debounce_interval: '100ms',
  export_timeout: '250ms',
  export_min_interval: '10ms',
};

async function start(config) {
  const collector = await Collector.start({ metric_metadata: QUICK, ...config });
  onTestFinished(() => collector.stop());
  return collector;
}

const read = async (collector, path, options = {}) => (await collector.fetch(`/api/v1/${path}`, options)).json();
const entriesOf = (collector, count, query = '') =>
  eventually(async () => {
    const { entries } = await read(collector, `catalog?${query}`);
    expect(entries).toHaveLength(count);
    return entries;
  });

describe.each(stores)('a collector with $engine', ({ create }) => {
  it('C04 still has a rare metric after SIGKILL, and after a stop that comes at once', async () => {
    const collector = await start({ store: (await create()).store });
    const push = (name) => {
      const body = `# HELP ${name} Size of the last dump\n# TYPE ${name} gauge\n${name} 7\n`;
      return collector.fetch('/metrics/job/etl', { method: 'POST', body });
    };
    await push('backup_bytes');
    const before = await entriesOf(collector, 1);
    expect(before).toMatchObject([{ __metric: 'backup_bytes', __description: 'Size of the last dump' }]);
    await collector.stop('SIGKILL');
    await collector.restart();
    expect((await read(collector, 'catalog')).entries).toEqual(before);

    await push('last_words');
    expect(await collector.stop('SIGTERM')).toBe(0);
    expect(collector.process.output).not.toMatch(/warn|error/i);
    await collector.restart();
    expect((await read(collector, 'catalog')).entries).toHaveLength(2);
  });
});

describe('a collector', () => {
  it("lets a read-only token read its own tenant's entries, and no caller another's", async () => {
    const tenants = [tenant(1001, { read_token_sha256: [tokenDigest('reader')] }), tenant(1002)];
    const collector = await start({ tenants });
    for (const dataid of [1001, 1002])
      await pushMetrics(collector, [gauge('level', 1, { unit: `u${dataid}` })], { dataid });
    const reader = { headers: { authorization: 'Bearer reader' } };
    await eventually(async () => {
      expect(await read(collector, 'catalog', reader)).toMatchObject({ entries: [{ __unit: 'u1001' }] });
      expect(await read(collector, 'catalog', { dataid: 1002 })).toMatchObject({ entries: [{ __unit: 'u1002' }] });
    });
    expect((await pushMetrics(collector, [gauge('level', 1)], reader)).status).toBeOneOf([401, 403]);
    expect((await fetch(`${collector.url}/api/v1/catalog`)).status).toBe(401);

    await collector.reconfigure({ tenants: [tenant(1001)] });
    expect((await collector.admin('/admin/purge', { dataid: 1002 })).ok).toBe(true);
    await collector.reconfigure({ tenants });
    expect(await read(collector, 'catalog', { dataid: 1002 })).toEqual({ entries: [] });
  });

  it('reports conflicts across services and within one, until the senders agree', async () => {
    const collector = await start({});
    const conflictsAre = (want) =>
      eventually(async () => {
        const { conflicts } = await read(collector, 'catalog/conflicts');
        expect(conflicts.map(({ metric, fields }) => [metric, ...fields])).toEqual(want);
        expect((await collector.status()).tenants[0].catalog.conflicts).toBe(want.length);
        expect(await collector.metric('metricmeta_catalog_conflicts', { dataid: 1001 })).toBe(want.length);
      });
    await pushMetrics(collector, [gauge('queue.wait', 2, { unit: 's' })]);
    await pushMetrics(collector, [gauge('queue.wait', 900, { unit: 'ms' })], { service: 'mail' });
    await conflictsAre([['queue_wait', 'unit']]);

    await pushMetrics(collector, [gauge('queue.wait', 1, { unit: 's' })], { service: 'mail' });
    await pushMetrics(collector, [gauge('a.b', 1), gauge('a-b', 2)]);
    await conflictsAre([['a_b', 'name']]);
  });

  it('forwards while PostgreSQL is down, and records afterwards, even if it was killed meanwhile', async () => {
    const sink = await Sink.start();
    const { store } = await postgres.create();
    await postgres.server().stop();
    const collector = await start({ store, remote_write: [sink.backend()] });
    expect((await pushMetrics(collector, [gauge('backup_bytes', 7)])).status).toBe(200);
    await sink.received(1);
    await eventually(async () =>
      expect(await collector.metric('metricmeta_catalog_failures_total', { task: 'write' })).toBeGreaterThan(0),
    );

    await collector.restart();
    await postgres.server().resume();
    await entriesOf(collector, 1);
  });
});

describe('in Prometheus', () => {
  const manual = readFileSync(join(ROOT, 'docs/catalog.md'), 'utf8');
  const [WITH_UNIT, WITH_UNIT_BY_JOB, MIXED_UNITS] = Array.from(
    manual.matchAll(/```promql\n(.*?)```/gs),
    ([, query]) => query,
  );
  let prometheus;
  beforeAll(async () => {
    prometheus = await startPrometheus({ args: ['--enable-feature=native-histograms'] });
  });
  afterAll(() => prometheus.process.stop());
  const backend = () => ({ remote_write: [{ url: prometheus.writeUrl, batch_wait: '10ms' }] });

  it('the documented queries hold with two collectors, through a change of unit and the loss of one', async () => {
    const config = { ...backend(), store: (await postgres.create()).store, catalog: { announce_interval: '1s' } };
    const [first, second] = await Promise.all([start(config), start(config)]);
    const send = (collector, service, unit) =>
      pushMetrics(collector, [gauge('queue.wait', [point(2, Date.now())], { unit })], { service });
    const unitsAre = (want) =>
      eventually(async () => {
        const result = await prometheus.query(WITH_UNIT);
        expect(Object.fromEntries(result.map(({ metric }) => [metric.service_name, metric.unit]))).toEqual(want);
        expect(await prometheus.query('metricmeta_info{metric="queue_wait"}')).toHaveLength(2);
      });

    await send(first, 'cart', 's');
    await send(first, 'mail', 'ms');
    await unitsAre({ cart: 's', mail: 'ms' });
    expect(await prometheus.query(MIXED_UNITS)).toMatchObject([{ metric: { metric: 'queue_wait' } }]);

    await first.stop('SIGKILL');
    await send(second, 'mail', 's');
    await unitsAre({ cart: 's', mail: 's' });
    expect(await prometheus.query(MIXED_UNITS)).toEqual([]);
    const sinceSec = Date.now() / 1000;
    await eventually(async () =>
      expect(await prometheus.query(`timestamp(metricmeta_info{metric="queue_wait"}) > ${sinceSec}`)).toHaveLength(2),
    );
  });

  it('the suggested and documented queries follow Prometheus naming', async () => {
    const collector = await start({ ...backend(), tenants: [tenant(1001, { naming: 'prometheus' })] });
    const options = { service: 'cart (eu)', resource: { 'service.namespace': 'shop' } };
    await pushMetrics(collector, [gauge('queue.wait', [point(2, Date.now())], { unit: 's' })], options);
    const [entry] = await entriesOf(collector, 1, 'q=queue');
    const [{ promql }] = suggestedQueries(entry, (await read(collector, 'catalog/summary')).naming);
    await eventually(async () => {
      expect(await prometheus.query(promql)).toHaveLength(1);
      expect(await prometheus.query(WITH_UNIT_BY_JOB)).toMatchObject([{ metric: { unit: 's' } }]);
    });
  });

  it('the suggested queries give the right numbers, for deltas and for running totals', async () => {
    const collector = await start(backend());
    const nowMs = Date.now();
    // Ten minutes of one point every 10 s, each of which adds ten observations of 1.5.
    const series = (temporality, fields) =>
      Array.from({ length: 60 }, (_, at) => ({
        timeUnixNano: nanos(nowMs - (59 - at) * 10_000 - 5000),
        ...fields(temporality === DELTA ? 10 : 10 * (at + 1)),
      }));
    const metricsOf = (temporality) => [
      counter(
        'hits',
        series(temporality, (count) => ({ asDouble: count })),
        { temporality },
      ),
      {
        name: 'time',
        histogram: {
          aggregationTemporality: temporality,
          dataPoints: series(temporality, (count) => {
            return { count, sum: count * 1.5, max: 1.5, explicitBounds: [1, 2], bucketCounts: [0, count, 0] };
          }),
        },
      },
      {
        name: 'native',
        exponentialHistogram: {
          aggregationTemporality: temporality,
          dataPoints: series(temporality, (count) => {
            return { count, sum: count * 1.5, scale: 0, positive: { offset: 0, bucketCounts: [count] } };
          }),
        },
      },
      gauge(
        'level',
        series(temporality, () => ({ asDouble: 7 })),
      ),
    ];
    await pushMetrics(collector, metricsOf(DELTA), { service: 'del"tas' });
    await pushMetrics(collector, metricsOf(CUMULATIVE), { service: 'totals' });

    const want = {
      hits: 1,
      level: 7,
      native: 2 ** 0.95,
      time_bucket: 1.95,
      time_count: 1,
      time_max: 1.5,
      time_sum: 1.5,
    };
    for (const entry of await entriesOf(collector, 2 * Object.keys(want).length)) {
      const [first, ...others] = suggestedQueries(entry, 'plain');
      await eventually(async () => {
        const values = (await prometheus.query(first.promql, nowMs)).map(({ value }) => Number(value[1]));
        expect(values, first.promql).toEqual([expect.closeTo(want[entry.__metric], 2)]);
      });
      for (const { promql } of others) expect(await prometheus.query(promql, nowMs), promql).toHaveLength(1);
    }
  });
});
