import { gzipSync } from 'node:zlib';
import { Counter, Histogram, Pushgateway, Registry, Summary } from 'prom-client';
import { compressSync } from 'snappy';
import { beforeAll, describe, expect, it } from 'vitest';
import { tenant, tokenOf } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { startPipeline } from '../support/pipeline.ts';
import { labelList, OPENMETRICS, pushTo, SNAPPY_STREAM } from '../support/senders.ts';

let collector;
let viewOf;

beforeAll(async () => {
  const tenants = [tenant(1002, { drop_metrics: ['debug_*'] }), tenant(1003, { limits: { active_series: 1 } })];
  ({ collector, viewOf } = await startPipeline({ tenants, limits: { max_body_bytes: '1MiB' } }));
});

async function push({ dataid }, group, body, options = {}) {
  const response = await pushTo(collector, group, body, { dataid, ...options });
  expect([response.status, await response.json()]).toEqual([200, { status: 'success' }]);
}

async function refusal(group, body, options = {}) {
  const response = await pushTo(collector, group, body, options);
  return `${response.status} ${(await response.json()).error}`;
}

it('C02 keeps one name with two types apart by service', async () => {
  const view = viewOf();
  await push(view, 'job/etl/service_name/cart', '# TYPE batch_rows counter\nbatch_rows 5\n');
  await push(view, 'job/etl/service_name/mail', '# TYPE batch_rows gauge\nbatch_rows 2\n', { method: 'PUT' });
  expect(await view.lines(2)).toEqual([
    'batch_rows{job="etl",service_name="cart"} 5',
    'batch_rows{job="etl",service_name="mail"} 2',
  ]);
  await eventually(async () => {
    const types = (await view.entries()).map(({ service_name, __type }) => `${service_name} ${__type}`);
    expect(types.sort()).toEqual(['cart counter', 'mail gauge']);
  });
});

it('C21 takes text whatever its line endings and Content-Type', async () => {
  const view = viewOf();
  await push(view, 'job/etl', '\ufeff# TYPE a gauge\r\na 8\r\n');
  await push(view, 'job/etl', Buffer.from('b 8'));
  await push(view, 'job/etl', 'c 8\n', { headers: { 'content-type': 'application/x-www-form-urlencoded' } });
  await push(view, 'job/etl', '');
  expect(await view.lines(3)).toEqual(['a{job="etl"} 8', 'b{job="etl"} 8', 'c{job="etl"} 8']);
});

it('C21 keeps nothing of a push with a line that it cannot read', async () => {
  const view = viewOf();
  expect(await refusal('job/etl', 'early 1\nrows eight\n', view)).toMatch(/^400 line 2: the value "eight"/);
  await push(view, 'job/etl', 'later 1\n');
  expect(await view.lines(1)).toEqual(['later{job="etl"} 1']);
});

describe('C22 a grouping key', () => {
  it.each([
    ['job@base64/bmlnaHRseS9ldQ/dir@base64/L3Nydi9hP2I-fg/shard@base64/=', 'dir="/srv/a?b>~",job="nightly/eu"'],
    ['job@base64/YQ==/shard@base64/6K6i%3D', 'job="a",shard="订"'],
    ['job%40base64/YQ%3D%3D/shard/', 'job="a"'],
    ['job/a%20b+c%2Fd/dataid/7/?x=1', 'job="a b+c/d",shard="body"'],
    [`job/${'long'.repeat(100)}`, `job="${'long'.repeat(100)}",shard="body"`],
  ])('%# overrides the body', async (group, labels) => {
    const view = viewOf();
    await push(view, group, 'rows{job="other",shard="body"} 3\n');
    expect(await view.lines(1)).toEqual([`rows{${labels}} 3`]);
  });

  it.each([
    ['job/', 'job in the path is empty'],
    ['job@base64/=', 'job in the path is empty'],
    ['jobs/a/job/b', 'must be /metrics/job/JOB'],
    ['job/a/zone', 'pairs of /NAME/VALUE'],
    ['job/a/__zone/b', 'not a label name'],
    ['job/a/a-b/c', 'not a label name'],
    ['job/a/job/b', 'two values'],
    ['job@base64/a*b', 'base64'],
    ['job@base64/_w', 'base64'],
    ['job/%ff', 'not validly encoded'],
  ])('%s is refused', async (group, cause) => {
    expect(await refusal(group, 'rows 1\n')).toMatch(new RegExp(`^400 .*${cause}`));
  });

  it('may not make two series one', async () => {
    expect(await refusal('job/a', 'rows{job="b"} 1\nrows{job="c"} 2\n')).toMatch(/^400 line 2: .*two samples/);
  });
});

describe('C23 OpenMetrics', () => {
  const headers = { 'content-type': OPENMETRICS };

  it('describes a counter and an info metric', async () => {
    const view = viewOf();
    const counter =
      '# TYPE sent_bytes counter\n# UNIT sent_bytes bytes\n# HELP sent_bytes Sent so far\nsent_bytes_total 12\n';
    await push(view, 'job/etl', `${counter}# TYPE build info\nbuild_info{rev="a1"} 1\n# EOF\n`, { headers });
    expect(await view.lines(2)).toEqual(['build_info{job="etl",rev="a1"} 1', 'sent_bytes_total{job="etl"} 12']);
    await view.hasEntries({
      sent_bytes_total: { __type: 'counter', __description: 'Sent so far', __unit: 'bytes' },
      build_info: { __type: 'gauge' },
    });
  });

  it('is known by its last line, however that was saved', async () => {
    const view = viewOf();
    await push(view, 'job/etl', '\ufeffa 1 1700000000\r\n#\tEOF \r\n\r\n');
    expect(await view.samples(1)).toMatchObject([{ timeMs: 1_700_000_000_000 }]);
  });

  it('is refused when cut short', async () => {
    expect(await refusal('job/etl', 'a 12', { headers })).toMatch(/^400 .*# EOF/);
  });
});

it('unpacks gzip, and snappy as a block or a stream', async () => {
  const view = viewOf();
  const as = (encoding) => ({ headers: { 'content-encoding': encoding } });
  await push(view, 'job/z', gzipSync('gzip 1\n'), as('gzip'));
  await push(view, 'job/z', compressSync('block 2\n'), as('snappy'));
  await push(view, 'job/z', SNAPPY_STREAM, as('snappy'));
  expect(await view.lines(3)).toEqual(['block{job="z"} 2', 'framed{job="z"} 4', 'gzip{job="z"} 1']);

  const damaged = Buffer.concat([SNAPPY_STREAM.subarray(0, -2), Buffer.from('5\n')]);
  expect(await refusal('job/z', damaged, as('snappy'))).toMatch(/^400 .*damaged/);
  expect(await refusal('job/z', SNAPPY_STREAM.subarray(0, -1), as('snappy'))).toMatch(/^400 .*cut short/);
  expect(await refusal('job/z', Buffer.concat(Array(12_000).fill(SNAPPY_STREAM)), as('snappy'))).toMatch(
    /^413 .*unpacks/,
  );
});

it('refuses a stranger, and protobuf in any other form', async () => {
  for (const method of ['POST', 'DELETE']) expect(await refusal('job/a', 'a 1', { dataid: 9, method })).toMatch(/^401/);
  const headers = { 'content-type': 'application/vnd.google.protobuf; encoding=text' };
  expect(await refusal('job/a', 'a 1', { headers })).toMatch(/^415/);
});

it("tells of samples that a tenant's settings refuse, and keeps the rest", async () => {
  const dropped = await pushTo(collector, 'job/a', 'debug_x 1\nkept 1\n', { dataid: 1002 });
  expect([dropped.status, (await dropped.json()).warning]).toEqual([200, expect.stringContaining('drop_metrics')]);
  expect(await viewOf(1002).lines(1)).toEqual(['kept{job="a"} 1']);
  expect(await refusal('job/a', 'a 1\nb 1\n', { dataid: 1003 })).toMatch(
    /^400 samples kept: 1, refused: 1.*active_series/,
  );
});

it("describes trpc's metrics under their new names and scope, and skips one that contradicts itself", async () => {
  const view = viewOf();
  const skipped = () =>
    collector.metric('bk_collector_metric_metadata_source_dropped_total', { reason: 'unknown_semantics' });
  const before = await skipped();
  const labels = (_name, _type) => labelList({ _name, _type, service_name: 'shop' });
  const histogram = { count: 4, sum: 1.5, buckets: [{ upperBound: 0.5, total: 3 }] };
  await push(view, 'job/t', [
    { name: 'trpc_g', type: 'gauge', metrics: [{ labels: labels('hits', 'counter'), gauge: { value: 4 } }] },
    {
      name: 'trpc_h',
      help: 'Wait',
      type: 'histogram',
      metrics: [{ labels: labels('db/time', 'histogram'), histogram }],
    },
  ]);
  expect(await view.lines(5)).toContain('hits{job="t",service_name="shop"} 4');
  const part = { __name: 'db/time', __description: 'Wait', __scope: 'shop-', __original_type: 'histogram' };
  await view.hasEntries({ db_time_bucket: { ...part, __unit: '1' }, db_time_count: part, db_time_sum: part });
  expect(await view.entries()).toHaveLength(3);
  expect(await skipped()).toBe(before + 1);
});

it.each([
  ['text', Registry.PROMETHEUS_CONTENT_TYPE],
  ['OpenMetrics', Registry.OPENMETRICS_CONTENT_TYPE],
])("takes prom-client's %s, gzipped, and its delete", async (_, contentType) => {
  const view = viewOf();
  const registry = new Registry(contentType);
  const common = { help: 'Two\nlines', registers: [registry] };
  new Counter({ name: 'jobs_total', labelNames: ['path'], ...common }).inc({ path: 'C:\\"a"' }, 2);
  new Histogram({ name: 'wait', buckets: [1], ...common }).observe(0.5);
  new Summary({ name: 'size', percentiles: [0.5], ...common }).observe(3);
  const headers = { authorization: `Bearer ${tokenOf(view.dataid)}`, 'Content-Encoding': 'gzip' };
  const gateway = new Pushgateway(collector.url, { headers }, registry);
  await gateway.push({ jobName: 'a/b' });
  expect((await gateway.delete({ jobName: 'a/b' })).resp.statusCode).toBe(202);

  expect(await view.lines(8)).toEqual([
    'jobs_total{job="a/b",path="C:\\\\\\"a\\""} 2',
    'size_count{job="a/b"} 1',
    'size_sum{job="a/b"} 3',
    'size{job="a/b",quantile="0.5"} 3',
    'wait_bucket{job="a/b",le="+Inf"} 1',
    'wait_bucket{job="a/b",le="1"} 1',
    'wait_count{job="a/b"} 1',
    'wait_sum{job="a/b"} 0.5',
  ]);
  await view.hasEntries({
    jobs_total: { __type: 'counter', __temporality: 'cumulative', __description: 'Two\nlines' },
    size: { __original_type: 'summary', __type: 'gauge', __temporality: 'delta', __usage: 'last' },
    size_count: { __original_type: 'summary', __type: 'counter', __unit: '1' },
    wait_sum: { __name: 'wait', __original_type: 'histogram', __usage: 'sum' },
  });
});
