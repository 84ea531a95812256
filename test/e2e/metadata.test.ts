import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { Collector, tenant } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { startEndpoint } from '../support/metadata-endpoint.ts';
import { infoSeries } from '../support/metadata.ts';
import { DELTA, gauge, nanos, pushMetrics, T } from '../support/otlp.ts';
import { startPrometheus } from '../support/prometheus.ts';
import { Sink } from '../support/sink.ts';

const PREFIX = 'bk_collector_metric_metadata_';

async function push(collector, metrics, options = {}) {
  const response = await pushMetrics(collector, metrics, options);
  expect(response.status, await response.text()).toBe(200);
}

describe('info series', () => {
  let collector;
  let sink;
  let config;

  // Each test has a DataID of its own.
  const tenants = (settings = {}) =>
    Array.from({ length: 8 }, (_, index) => tenant(1001 + index, settings[1001 + index]));

  beforeAll(async () => {
    sink = await Sink.start();
    const metadata = { flush_interval: '200ms', debounce_interval: '500ms', circuit_window: '1h' };
    config = { tenants: tenants(), remote_write: [sink.backend()], metric_metadata: metadata };
    collector = await Collector.start(config);
  });

  async function entriesOf(dataid) {
    const entries = infoSeries(await collector.metricsPage()).filter((labels) => labels.dataid === String(dataid));
    return entries.sort((a, b) => `${a.metric} ${a.scope}`.localeCompare(`${b.metric} ${b.scope}`));
  }
  const shows = (dataid, entries) => eventually(async () => expect(await entriesOf(dataid)).toMatchObject(entries));
  const statusOf = async (dataid) => (await collector.status()).tenants.find((one) => one.dataid === dataid).metadata;

  it('C01 keep one name apart in two services, in whichever order it is sent again', async () => {
    const cart = () => push(collector, [gauge('queue.wait', 2, { description: 'Time in queue', unit: 's' })]);
    const mail = () =>
      push(collector, [gauge('queue.wait', 900, { description: 'Spool delay', unit: 'ms' })], { service: 'mail' });
    for (const send of [cart, mail, mail, cart, mail]) await send();
    await shows(1001, [
      { scope: 'cart-app', metric: 'queue_wait', name: 'queue.wait', description: 'Time in queue', unit: 's' },
      { scope: 'mail-app', metric: 'queue_wait', name: 'queue.wait', description: 'Spool delay', unit: 'ms' },
    ]);
    expect(await statusOf(1001)).toMatchObject({ documented: 2, quota_used: 2 });
    const samples = await sink.received(5, 'queue_wait');
    expect(new Set(samples.map(({ labels }) => labels.service_name))).toEqual(new Set(['cart', 'mail']));
  });

  it('C03 follow a description that is edited and then reverted, at no cost in samples', async () => {
    for (const description of ['Open carts', 'Open baskets', 'Open carts']) {
      await push(collector, [gauge('carts', 1, { description })], { dataid: 1002 });
      await shows(1002, [{ description }]);
    }
    await sink.received(3, 'carts');
  });

  it('C07 describe each part of a histogram', async () => {
    const point = { timeUnixNano: nanos(T), count: 3, sum: 2.5, min: 0.2, max: 2 };
    const dataPoints = [{ ...point, explicitBounds: [1], bucketCounts: [2, 1] }];
    const histogram = { name: 'rpc.time', unit: 's', histogram: { aggregationTemporality: DELTA, dataPoints } };
    await push(collector, [histogram], { dataid: 1003 });
    const parts = [
      { metric: 'rpc_time_bucket', type: 'counter', unit: '1', usage: 'sum' },
      { metric: 'rpc_time_count', type: 'counter', unit: '1', usage: 'sum' },
      { metric: 'rpc_time_max', type: 'gauge', unit: 's', usage: 'max' },
      { metric: 'rpc_time_min', type: 'gauge', unit: 's', usage: 'min' },
      { metric: 'rpc_time_sum', type: 'counter', unit: 's', usage: 'sum' },
    ];
    const family = { name: 'rpc.time', original_type: 'histogram', temporality: 'delta' };
    await shows(
      1003,
      parts.map((part) => ({ ...part, ...family })),
    );
  });

  it('C38 cost two updates in a rolling deploy, and end at the new unit', async () => {
    const from = (pod, unit) =>
      push(collector, [gauge('latency', 1, { unit })], { dataid: 1004, resource: { 'k8s.pod.name': pod } });
    for (let round = 0; round < 20; round++) {
      await Promise.all([from('old-a', 'ms'), from('new-a', 's'), from('old-b', 'ms'), from('new-b', 's')]);
      await sleep(50);
    }
    await from('new-a', 's');
    await eventually(async () => expect(await collector.metric(`${PREFIX}pending_entries`)).toBe(0));
    await shows(1004, [{ unit: 's' }]);
    expect(await statusOf(1004)).toMatchObject({ documented: 1, quota_used: 2 });
  });

  it('are published again after a Clean of their DataID, once for each token', async () => {
    const send = () => push(collector, [gauge('stock', 1)], { dataid: 1005 });
    const clean = async (token) =>
      expect((await collector.admin('/admin/clean', { token, dataid: 1005 })).ok).toBe(true);
    const reaches = (status) => eventually(async () => expect(await statusOf(1005)).toMatchObject(status));
    await send();
    await reaches({ documented: 1, quota_used: 1 });
    await clean('r1');
    expect(await statusOf(1005)).toMatchObject({ documented: 0 });
    await send();
    await reaches({ documented: 1, quota_used: 2 });
    await clean('r1');
    await send();
    expect(await statusOf(1005)).toMatchObject({ documented: 1, quota_used: 2 });
    expect(await collector.metric(`${PREFIX}cleans_total`)).toBe(1);
  });

  it('go when a reload blocks them, and stop at a quota, while the samples flow', async () => {
    const send = (...names) =>
      push(
        collector,
        names.map((name) => gauge(name, 1)),
        { dataid: 1006 },
      );
    await send('debug.a', 'kept');
    await shows(1006, [{ metric: 'debug_a' }, { metric: 'kept' }]);
    const settings = { blocked_metrics: ['debug.*'], limits: { max_updates: 2 } };
    await collector.reconfigure({ ...config, tenants: tenants({ 1006: settings }) });
    await send('debug.a', 'excess');
    await sink.received(4, ({ labels }) => labels.dataid === '1006');
    expect(await entriesOf(1006)).toMatchObject([{ metric: 'kept' }]);
    expect(await statusOf(1006)).toMatchObject({ throttled: 'dataid_circuit' });
    for (const reason of ['blacklist', 'dataid_circuit']) {
      expect(await collector.metric(`${PREFIX}dropped_total`, { reason })).toBe(1);
    }
  });

  it('reach a real Prometheus with their text intact', async () => {
    const description = '请求耗时 "p99"\nC:\\new\r\t😀"} 1';
    const metric = gauge('订单.数量', 1, { description, unit: '{order}' });
    await push(collector, [metric], { dataid: 1007, service: 'check-out%', scope: 'http-sdk' });
    const scrape = {
      job_name: 'collector',
      scrape_interval: '1s',
      static_configs: [{ targets: [collector.listen.admin] }],
    };
    const prometheus = await startPrometheus({ config: { scrape_configs: [scrape] } });
    await eventually(async () => {
      const series = await prometheus.query(`last_over_time(${PREFIX}info{dataid="1007"}[2h5m])`);
      expect(series.map((one) => one.metric)).toEqual([
        {
          __name__: `${PREFIX}info`,
          job: 'collector',
          instance: collector.listen.admin,
          dataid: '1007',
          scope_type: 'APM',
          scope: 'check%2Dout%25-http%2Dsdk',
          metric: 'U___8ba2__5355____6570__91cf_',
          name: '订单.数量',
          description,
          unit: '{order}',
          temporality: 'delta',
          original_type: 'gauge',
          type: 'gauge',
          usage: 'last',
          present: '11',
        },
      ]);
    });
  });
});

describe('an HTTP endpoint', () => {
  let endpoint;
  afterAll(() => endpoint.close());

  it('gets a batch again after a 429, and what is in debounce on SIGTERM', async () => {
    endpoint = await startEndpoint([429]);
    const collector = await Collector.start({ metric_metadata: { endpoint: endpoint.url } });
    await push(collector, [gauge('queue.wait', 1, { unit: 'ms' })]);
    await eventually(async () => expect(await collector.metric(`${PREFIX}export_entries_total`)).toBe(1));
    expect(endpoint.requests.map(({ answer }) => answer)).toEqual([429, 204]);
    expect(infoSeries(await collector.metricsPage())).toEqual([]);

    await push(collector, [gauge('queue.wait', 1, { unit: 's' })]);
    expect(await collector.stop('SIGTERM'), collector.process.output).toBe(0);
    expect(endpoint.accepted).toMatchObject([
      { dataid: 1001, __metric: 'queue_wait', __unit: 'ms' },
      { dataid: 1001, __metric: 'queue_wait', __unit: 's' },
    ]);
  });
});
