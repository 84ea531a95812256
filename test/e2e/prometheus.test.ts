/** The real OpenTelemetry SDK in, a real Prometheus out. */
import { OTLPMetricExporter as GrpcExporter } from '@opentelemetry/exporter-metrics-otlp-grpc';
import { OTLPMetricExporter as JsonExporter } from '@opentelemetry/exporter-metrics-otlp-http';
import { OTLPMetricExporter as ProtoExporter } from '@opentelemetry/exporter-metrics-otlp-proto';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { AggregationType, MeterProvider, PeriodicExportingMetricReader } from '@opentelemetry/sdk-metrics';
import { Metadata } from '@grpc/grpc-js';
import * as fc from 'fast-check';
import { beforeAll, describe, expect, it } from 'vitest';
import { Collector, tenant, tokenOf } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import {
  counter,
  CUMULATIVE,
  gauge,
  metricsRequest,
  nanos,
  point,
  postOtlp,
  pushMetrics,
  toProtobuf,
} from '../support/otlp.ts';
import { startPrometheus } from '../support/prometheus.ts';
import { seriesText } from '../support/remote-write.ts';
import { metricsRequests } from '../unit/otlp/arbitraries.ts';

const headers = { authorization: `Bearer ${tokenOf(1001)}` };
const backends = {};
let collector;

beforeAll(async () => {
  const args = ['--enable-feature=exemplar-storage', '--web.enable-otlp-receiver'];
  const config = { otlp: { promote_scope_metadata: true } };
  [backends.v1, backends.v2] = await Promise.all([1, 2].map(() => startPrometheus({ args, config })));
  collector = await Collector.start({
    tenants: [tenant(1001), tenant(1002, { naming: 'prometheus' }), tenant(1003)],
    remote_write: [1, 2].map((protocol) => ({
      name: `v${protocol}`,
      url: backends[`v${protocol}`].writeUrl,
      protocol,
      batch_wait: '20ms',
    })),
  });
});

const forwarded = () => eventually(async () => expect(await collector.metric('metricmeta_queued_samples')).toBe(0));

const exporters = {
  protobuf: () => new ProtoExporter({ url: `${collector.url}/v1/metrics`, headers, compression: 'gzip' }),
  json: () => new JsonExporter({ url: `${collector.url}/v1/metrics`, headers }),
  grpc: () =>
    new GrpcExporter({ url: `http://${collector.listen.grpc}`, metadata: Metadata.fromHttp2Headers(headers) }),
};

it.each(Object.keys(exporters))("carries every one of the SDK's instruments over %s", async (transport) => {
  const provider = new MeterProvider({
    resource: resourceFromAttributes({ 'service.name': transport, 'process.pid': 42 }),
    readers: [new PeriodicExportingMetricReader({ exporter: exporters[transport](), exportIntervalMillis: 3_600_000 })],
    views: [{ instrumentName: 'blob.size', aggregation: { type: AggregationType.EXPONENTIAL_HISTOGRAM } }],
  });
  const meter = provider.getMeter('app');
  meter.createCounter('orders').add(3, { paid: true, sizes: [1, 2.5] });
  meter.createUpDownCounter('in.flight', { valueType: 0 }).add(-2);
  meter.createGauge('temperature').record(21.5);
  const duration = meter.createHistogram('rpc.time', { advice: { explicitBucketBoundaries: [0.5, 1] } });
  const size = meter.createHistogram('blob.size');
  for (const value of [0.25, 0.75, 2]) duration.record(value);
  for (const value of [0, 100, 101, 102]) size.record(value);
  await provider.shutdown();
  await forwarded();

  const own = `service_name="${transport}",scope_name="app",process_pid="42",dataid="1001"`;
  const expected = {
    [`orders{${own},paid="true",sizes="[1,2.5]"}`]: 3,
    [`in_flight{${own}}`]: -2,
    [`temperature{${own}}`]: 21.5,
    [`rpc_time_bucket{${own},le="1"}`]: 2,
    [`rpc_time_sum{${own}} / rpc_time_count{${own}}`]: 1,
    [`rpc_time_max{${own}}`]: 2,
    [`histogram_count(blob_size{${own}})`]: 4,
    [`round(histogram_quantile(0.625, blob_size{${own}}))`]: 101,
  };
  for (const prometheus of Object.values(backends)) {
    for (const [query, value] of Object.entries(expected))
      expect((await prometheus.query(query))[0]?.value[1], query).toBe(String(value));
  }
});

describe.each(['v1', 'v2'])('Prometheus, over %s,', (name) => {
  it('keeps exemplars, and ends a series at its staleness marker', async () => {
    const nowMs = Date.now();
    const exemplars = [{ asDouble: 1, traceId: '0af7651916cd43dd8448eb211c80319c', timeUnixNano: nanos(nowMs - 20) }];
    await pushMetrics(collector, [
      counter(`traced_${name}`, [
        { ...point(1, nowMs - 20), exemplars },
        { timeUnixNano: nanos(nowMs - 10), flags: 1 },
      ]),
    ]);
    await forwarded();
    expect(await backends[name].query(`traced_${name}`, nowMs - 15)).toHaveLength(1);
    expect(await backends[name].query(`traced_${name}`, nowMs)).toEqual([]);
    const [found] = await backends[name].api('query_exemplars', { query: `traced_${name}` });
    expect(found.exemplars).toMatchObject([{ labels: { trace_id: exemplars[0].traceId }, value: '1' }]);
  });

  it('refuses one late series, and that costs no other', async () => {
    const nowMs = Date.now();
    const metric = `late_${name}`;
    const dropped = () => collector.metric('metricmeta_dropped_samples_total', { reader: name, dataid: 1001 });
    await pushMetrics(collector, [gauge(metric, [point(1, nowMs, { id: '7' })])]);
    await forwarded();
    const before = await dropped();
    await pushMetrics(collector, [
      gauge(
        metric,
        Array.from({ length: 500 }, (_, id) => point(2, nowMs - 1000, { id: String(id) })),
      ),
    ]);
    await forwarded();
    expect((await backends[name].query(`count(${metric} == 2)`))[0].value[1]).toBe('499');
    expect((await dropped()) - before).toBe(1);
  });
});

it('has Prometheus take every sample of arbitrary requests', async () => {
  // Only times are made orderly: each point gets one of its own, so that none clashes with another.
  let timeMs = Date.now() - 600_000;
  const accepted = () => collector.metric('metricmeta_accepted_samples_total', { dataid: 1003 });
  for (const request of await fc.sample(metricsRequests, 150)) {
    const json = JSON.stringify(request, (key, value) =>
      key === 'dataPoints' ? value.map((one) => ({ ...one, timeUnixNano: nanos(timeMs++) })) : value,
    );
    expect(await (await postOtlp(collector, json, { dataid: 1003 })).json()).toEqual({});
  }
  await forwarded();
  expect(await accepted()).toBeGreaterThan(3000);
  expect(await collector.metric('metricmeta_dropped_samples_total', { dataid: 1003 })).toBe(0);
  for (const { url } of Object.values(backends)) {
    expect(await (await fetch(`${url}/metrics`)).text()).toMatch(
      /^prometheus_api_remote_write_invalid_labels_samples_total 0$/m,
    );
  }
});

it("gives, with `naming: prometheus`, the series that Prometheus's own OTLP receiver gives", async () => {
  const points = [
    point(1, Date.now(), {
      'http.route': '/a',
      'a..b': 'x',
      '2xx': 'y',
      _private: 'z',
      'db.role': 'spare',
      db_role: 'main',
    }),
  ];
  const units = [
    '',
    '1',
    's',
    'ms',
    'By',
    'KiBy/s',
    'm/s',
    '{request}',
    '{packet}/s',
    '%',
    'Cel',
    'furlong',
    '1/min',
    'a b',
  ];
  const distribution = { ...points[0], asDouble: undefined, count: 2, sum: 3 };
  const metrics = [
    ...units.flatMap((unit, index) => [
      gauge(`g${index}.level`, points, { unit }),
      counter(`c${index}.sent`, points, { unit }),
    ]),
    gauge('already.seconds.here', points, { unit: 's' }),
    gauge('5xx__odd--name.', points),
    counter('total.jobs_total', points, { unit: 'By' }),
    { name: 'up.down', unit: '1', sum: { aggregationTemporality: CUMULATIVE, dataPoints: points } },
    {
      name: 'rpc.time',
      unit: 's',
      histogram: {
        aggregationTemporality: CUMULATIVE,
        dataPoints: [{ ...distribution, min: 1, max: 2, explicitBounds: [1.5], bucketCounts: [1, 1] }],
      },
    },
    {
      name: 'gc.pause',
      unit: 'ms',
      summary: { dataPoints: [{ ...distribution, quantileValues: [{ quantile: 0.5, value: 1 }] }] },
    },
    {
      name: 'blob',
      unit: 'By',
      exponentialHistogram: {
        aggregationTemporality: CUMULATIVE,
        dataPoints: [{ ...distribution, scale: 10, positive: { offset: 599, bucketCounts: [1, 1] } }],
      },
    },
  ];
  const resource = { 'service.namespace': 'shop', 'service.instance.id': 'pod-1', 'k8s.cluster.name': 'eu' };
  const body = toProtobuf(metricsRequest(metrics, { resource }));
  const prometheus = backends.v1;
  const direct = await fetch(`${prometheus.url}/api/v1/otlp/v1/metrics`, {
    method: 'POST',
    headers: { 'content-type': 'application/x-protobuf' },
    body,
  });
  expect([direct.status, (await postOtlp(collector, body, { dataid: 1002 })).status]).toEqual([200, 200]);
  await forwarded();

  const seriesOf = async (dataid) =>
    (await prometheus.query(`{job="shop/cart",dataid="${dataid}"}`))
      .map(
        ({ metric: { dataid: _, ...labels }, value, histogram }) =>
          `${seriesText(labels)} ${JSON.stringify((value ?? histogram)[1])}`,
      )
      .sort();
  const theirs = await seriesOf('');
  expect(theirs.length).toBeGreaterThan(40);
  expect(await seriesOf('1002')).toEqual(theirs);
});
