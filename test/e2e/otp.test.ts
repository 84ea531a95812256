import { compressSync, uncompressSync } from 'snappy';
import { beforeAll, expect, it } from 'vitest';
import { Collector, tenant, tokenOf } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { custom, encodeOtp, otpHistogram, otpMessage, otpMetric, postOtp, rpc } from '../support/otp.ts';
import { awaitEntries, deliveredSamples } from '../support/outcome.ts';
import { startPrometheus } from '../support/prometheus.ts';
import { Sink } from '../support/sink.ts';
import { codeBlocks, runSender } from '../support/snippets.ts';

/** From the Galileo SDK: the histogram 耗时 of group 订单, with the label 地区, after 0.25, 0.375, 1 and 12. */
const CAPTURED = Buffer.from(
  'oALwlQj3lqW7rTQSYwoPEg1TVEtFLnNob3AuYXBpCg4IARIKUHJvZHVjdGlvbgoKCAISBmZvcm1hbAoCCAMKAggECgIIBQoCCAYKCwgHEgd2MC4xOS4yCgIICAoLCAkSB2dhbGlsZW8KAggKCgIICzKxAQqMAQovY3VzdG9tX2hpc3RvZ3JhbV9iYXNlNjJWMlk1aTZLNl9iYQEPMDJlU3p2RVEwQiJXCQABAVxAK0AQBBoZChUyLjUwMGUtMDEuLi41LjAJDAQQAgEbADEFDxQrMDAuLi4JJyArMDAQARoUChARGwE2pCtJbmYQASgGEhgKDmJhc2U2MjZ5WTV3eVo1Egbmt7HlnLMaBuiuouWNlQ==',
  'base64',
);

let collector;
let sink;
let lastDataid = 1001;

beforeAll(async () => {
  sink = await Sink.start();
  collector = await Collector.start({
    tenants: Array.from({ length: 12 }, (_, index) => tenant(1001 + index)),
    remote_write: [sink.backend()],
    metric_metadata: { flush_interval: '200ms' },
    limits: { max_body_bytes: '64KiB' },
  });
});

/** Sends a message under a new DataID. */
async function send(message) {
  const dataid = ++lastDataid;
  const response = await postOtp(collector, message, { dataid });
  const text = await response.text();
  expect(response.status, text).toBe(200);
  return { dataid, text, samples: await deliveredSamples(collector, sink, dataid) };
}

const brief = ({ name, labels, value }) => [name, labels.le, value].filter((part) => part !== undefined).join(' ');
const hasEntries = (dataid, expected) => awaitEntries(collector, dataid, expected);

it("reads the SDK's Chinese histogram and its three entries back from Prometheus", async () => {
  const own = await Collector.start();
  const scrape = { job_name: 'collector', scrape_interval: '500ms', static_configs: [{ targets: [own.listen.admin] }] };
  const prometheus = await startPrometheus({ config: { scrape_configs: [scrape] } });
  await own.reconfigure({ remote_write: [{ url: prometheus.writeUrl, batch_wait: '10ms' }] });
  // Of two times in a message the later counts, which moves the capture to now.
  const body = compressSync(Buffer.concat([uncompressSync(CAPTURED), encodeOtp({ timestampMs: Date.now() })]));
  expect((await postOtp(own, body)).status).toBe(200);

  const stem = 'custom_histogram_base62V2Y5i6K6_base622eSzvEQ0B';
  await eventually(async () => {
    const series = await prometheus.query(`{__name__=~"${stem}.*",scope_name="订单",base626yY5wyZ5="深圳"}`);
    expect(
      Object.fromEntries(series.map(({ metric, value }) => [metric.le ?? metric.__name__, Number(value[1])])),
    ).toEqual({
      ...{ 0.005: 0, 0.01: 0, 0.025: 0, 0.05: 0, 0.1: 0, 0.25: 0, 0.5: 2, 1: 2, 2.5: 3, 5: 3, 10: 3, '+Inf': 4 },
      [`${stem}_count`]: 4,
      [`${stem}_sum`]: 13.625,
    });
  });
  await eventually(async () => {
    const info = await prometheus.query('bk_collector_metric_metadata_info{name="耗时",scope="shop.api-订单"}');
    expect(info.map(({ metric }) => [metric.metric, metric.unit]).sort()).toEqual([
      [`${stem}_bucket`, '1'],
      [`${stem}_count`, '1'],
      [`${stem}_sum`, undefined],
    ]);
  });
  await Promise.all([own.stop(), prometheus.process.stop()]);
});

it("keeps the SDK's time and labels", async () => {
  const { samples } = await send(CAPTURED);
  expect(samples.at(-1)).toMatchObject({
    timeMs: 1798910331767,
    series: `custom_histogram_base62V2Y5i6K6_base622eSzvEQ0B_sum{base626yY5wyZ5="深圳",dataid="${lastDataid}",env_name="formal",namespace="Production",scope_name="订单",sdk_name="galileo",service_name="shop.api",target="STKE.shop.api",version="v0.19.2"}`,
  });
});

it('gives each aggregation its meaning, and the name without its group', async () => {
  const metrics = [
    ['depth', 'Set', 0],
    ['depth', 'Min', 1],
    ['depth', 'Max', 2],
    ['orders_total', 'Sum', -3.5],
    ['base62x', 'Counter', 4],
    ['a.b', 'Avg', { sum: 1.5, count: 3 }],
  ];
  const { dataid, samples } = await send(otpMessage({ customMetrics: [custom('my_group', metrics)] }));
  expect(samples.map(({ value }) => value)).toEqual([0, 1, 2, -3.5, 4, 1.5, 3]);
  await hasEntries(dataid, [
    'cart-my_group custom_gauge_my_group_depth_set depth gauge gauge last delta',
    'cart-my_group custom_gauge_my_group_depth_min depth gauge gauge min delta',
    'cart-my_group custom_gauge_my_group_depth_max depth gauge gauge max delta',
    'cart-my_group custom_counter_my_group_orders_total_total orders_total sum counter sum delta',
    'cart-my_group custom_counter_my_group_base62x_total base62x counter counter sum delta',
    'cart-my_group custom_counter_my_group_base62i5SY_sum a.b avg counter sum delta',
    'cart-my_group custom_counter_my_group_base62i5SY_count a.b avg counter sum delta 1',
  ]);
});

it('turns RPC entries into five series a side', async () => {
  const seconds = otpHistogram(0.5, [
    [0.01, 1],
    [0.3, 2],
  ]);
  const labels = { caller_service: 'web', code_type: 'success', callee_ip: '', flow_tag: 'gray' };
  const { dataid, samples } = await send(
    otpMessage({
      clientMetrics: [rpc({ started: 4, handled: 3, seconds }, labels)],
      serverMetrics: [rpc({ handled: 1 })],
    }),
  );
  expect(samples[0].series).toBe(
    `rpc_client_started_total{caller_service="web",code_type="success",dataid="${dataid}",flow_tag="gray",scope_name="client_metrics",service_name="cart",target="STKE.cart"}`,
  );
  expect(samples.map(({ labels, value }) => (labels.le ? `${labels.le}:${value}` : value)).join(' ')).toBe(
    '4 3 0.005:0 0.01:1 0.025:1 0.05:1 0.1:1 0.25:1 0.3:3 0.5:3 1:3 5:3 +Inf:3 3 0.5 0 1',
  );
  const totals = (side) =>
    [`rpc_${side}_started_total`, `rpc_${side}_handled_total`].map(
      (name) => `cart-${side}_metrics ${name} ${name} counter counter sum delta 1`,
    );
  await hasEntries(dataid, [
    ...totals('client'),
    ...totals('server'),
    ...Object.entries({ bucket: 1, count: 1, sum: 's' }).map(
      ([part, unit]) =>
        `cart-client_metrics rpc_client_handled_seconds_${part} rpc_client_handled_seconds histogram counter sum delta ${unit}`,
    ),
  ]);
});

it('takes normal metrics, names that the SDK did not convert, and the default group', async () => {
  const { dataid } = await send(
    otpMessage({
      normalMetrics: [{ metric: otpMetric('go_goroutines', 'Set', 7) }],
      customMetrics: [
        custom('', [['a', 'Set', 1]]),
        { group: 'g', metrics: [otpMetric('耗时', 'Max', 2), otpMetric('5xx', 'Counter', 3)] },
      ],
    }),
  );
  await hasEntries(dataid, [
    'cart-normal_property go_goroutines go_goroutines gauge gauge last delta',
    'cart-default custom_gauge_default_a_set a gauge gauge last delta',
    'cart-g base622eSzvEQ0B 耗时 gauge gauge max delta',
    'cart-g _5xx 5xx counter counter sum delta',
  ]);
});

it('renames custom labels that clash with its own', async () => {
  const labels = { region: 'eu', service_name: 'other', scope_name: 's', le: 'x' };
  const entry = custom('g', [['h', 'Histogram', otpHistogram(1, [[1, 1]])]], labels);
  entry.labels.push({ name: 'a.b', value: 'raw' });
  const { samples } = await send(otpMessage({ customMetrics: [entry] }, { labels: { region: 'sz' } }));
  expect(samples[0].labels).toMatchObject({
    ...{ region: 'sz', service_name: 'cart', scope_name: 'g', le: '0.005', base62i5SY: 'raw' },
    ...{ exported_region: 'eu', exported_service_name: 'other', exported_scope_name: 's', exported_le: 'x' },
  });
});

it('counts an unreadable range, and a count beyond the buckets, only in +Inf', async () => {
  const histogram = (count) => ({
    sum: 1,
    count,
    buckets: [
      { range: '0...5', count: 1 },
      { range: 'odd', count: 2 },
    ],
  });
  const metrics = [otpMetric('over', 'Histogram', histogram(5)), otpMetric('under', 'Histogram', histogram(1))];
  const { samples } = await send(otpMessage({ customMetrics: [{ metrics }] }));
  expect(samples.map(brief)).toEqual(
    expect.arrayContaining(['over_bucket 10 1', 'over_bucket +Inf 5', 'under_bucket 10 1', 'under_bucket +Inf 3']),
  );
});

it('leaves out and counts bad metrics, and forwards an unknown aggregation with no entry', async () => {
  const metrics = [
    { name: '', aggregation: 1, value: 1 },
    { name: 'no_value', aggregation: 1 },
    { name: 'wrong_kind', aggregation: 6, value: 1 },
    { name: 'negative', aggregation: 3, avg: { sum: 1, count: -1 } },
    { name: 'vendor', aggregation: 9, value: 5 },
    otpMetric('fine', 'Set', 6),
  ];
  const before = Date.now();
  const { dataid, samples, text } = await send(otpMessage({ customMetrics: [{ metrics }] }, { timeMs: -1 }));
  expect(samples.map(brief)).toEqual(['vendor 5', 'fine 6']);
  expect(samples[0].timeMs).toBeGreaterThanOrEqual(before);
  expect(text).toMatch(/left out 2: a point has no value/);
  expect(await collector.metric('metricmeta_rejected_samples_total', { dataid })).toBe(5);
  await hasEntries(dataid, ['cart-default fine fine gauge gauge last delta']);
});

it('keeps the targets of one request apart', async () => {
  const from = (target, value) =>
    otpMessage({ customMetrics: [custom('g', [['a', 'Set', value]])] }, { labels: { target } });
  const { samples } = await send([from('P.shop.api', 1), from('P.shop.web', 2)]);
  expect(samples.map(({ labels, value }) => [labels.service_name, value])).toEqual([
    ['shop.api', 1],
    ['shop.web', 2],
  ]);
});

it("takes the docs' request", async () => {
  const { code } = codeBlocks('tars-and-otp.md').find(({ language }) => language === 'sh');
  await runSender('bash', ['-c', code.replace('http://metricmeta:4318', collector.url)]);
  expect(await sink.received(1, 'custom_counter_shop_orders_total')).toMatchObject([{ value: 3 }]);
});

const EMPTY = Buffer.of(0);
it.each([
  ['the start-up probe', EMPTY, { 'x-galileo-api-key': '' }, 200, /^$/],
  ['a token in the tenant header', CAPTURED, { 'x-galileo-api-key': '', 'x-tps-tenantid': tokenOf(1001) }, 200, /^$/],
  ['a key beside a tenant that is no token', CAPTURED, { 'x-tps-tenantid': 'default' }, 200, /^$/],
  ['no token', CAPTURED, { 'x-galileo-api-key': '' }, 401, /required/],
  ['a wrong key', EMPTY, { 'x-galileo-api-key': 'wrong', 'x-tps-tenantid': tokenOf(1001) }, 401, /not known/],
  ['a body that is not snappy', CAPTURED.subarray(0, 100), {}, 400, /snappy/],
  ['a message that is cut short', compressSync(uncompressSync(CAPTURED).subarray(0, 200)), {}, 400, /protobuf/],
  ['a claim of 256 MiB', Buffer.of(0x80, 0x80, 0x80, 0x80, 1), {}, 413, /max_body_bytes/],
])('answers %s', async (_name, body, headers, status, text) => {
  const response = await postOtp(collector, body, { headers });
  expect([response.status, await response.text()]).toEqual([status, expect.stringMatching(text)]);
});
