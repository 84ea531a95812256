import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { compressSync } from 'snappy';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { WrittenHeader } from '../../collector/wire/remote-write.ts';
import { tenant, tokenOf } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { startPipeline } from '../support/pipeline.ts';
import { startPrometheus } from '../support/prometheus.ts';
import { STALE_BITS } from '../support/remote-write.ts';
import { scratchDir } from '../support/scratch.ts';
import { DELIMITED, encodeFamilies, encodeRequest, encodeWrite, labelList, remoteWrite } from '../support/senders.ts';
import { snippet } from '../support/snippets.ts';

let collector;
let viewOf;

beforeAll(async () => {
  ({ collector, viewOf } = await startPipeline({ tenants: [tenant(1002, { drop_metrics: ['debug'] })] }));
});

const series = (name: string, labels = {}) => ({
  labels: { __name__: name, ...labels },
  samples: [{ value: 3, timestamp: Date.now() }],
});
const outcome = ({ status, headers }) => [
  status,
  ...Object.values(WrittenHeader).map((header) => Number(headers.get(header) ?? NaN)),
];

it("C05 takes version 1's metadata and guesses no entry from it", async () => {
  const view = viewOf();
  const metadata = [{ type: 'counter', familyName: 'jobs_done', help: 'Finished jobs' }];
  expect((await remoteWrite(collector, 1, encodeRequest(1, { metadata }), view)).status).toBe(204);
  const path = '/prometheus/write';
  expect(
    (await remoteWrite(collector, 1, [series('jobs_done', { service_name: 'cart' })], { ...view, path })).status,
  ).toBe(204);
  expect(await view.lines(1)).toEqual(['jobs_done{service_name="cart"} 3']);

  await remoteWrite(collector, 2, [{ ...series('later'), metadata: { type: 'gauge' } }], view);
  await view.hasEntries({ later: {} });
  expect(await view.entries()).toHaveLength(1);
});

it('C24 counts what it wrote', async () => {
  const view = viewOf();
  expect(outcome(await remoteWrite(collector, 2, [series('a'), series('b')], view))).toEqual([204, 2, 0, 0]);
  const { samples } = series('c');
  const timeseries = [2, 9].map((ref) => ({ labelRefs: [1, ref], samples }));
  const bad = await remoteWrite(collector, 2, encodeRequest(2, { symbols: ['', '__name__', 'c'], timeseries }), view);
  expect([...outcome(bad), await bad.text()]).toEqual([400, 1, 0, 0, expect.stringContaining('past the end')]);
  expect(await view.lines(3)).toEqual(['a{} 3', 'b{} 3', 'c{} 3']);
});

it("C24 counts nothing that a tenant's settings refused", async () => {
  const exemplars = [{ labels: { id: 'x' }, value: 1 }];
  const full = (name) => ({ ...series(name), histograms: [{ countInt: 0, timestamp: Date.now() + 1 }], exemplars });
  expect(outcome(await remoteWrite(collector, 2, [full('debug'), full('kept')], { dataid: 1002 }))).toEqual([
    400, 1, 1, 1,
  ]);
});

it.each([
  ['application/x-protobuf;proto=example.v9.Request', 415],
  ['application/json', 415],
  ['Application/X-Protobuf; charset=x; Proto="io.prometheus.write.v2.Request"', 204],
  ['application/x-protobuf;proto=prometheus.WriteRequest', 400],
])('C24 answers version 2 sent as %s with %i', async (type, status) => {
  expect((await remoteWrite(collector, 2, [series('a')], { headers: { 'content-type': type } })).status).toBe(status);
});

it('C25 refuses a series with a repeated label, and says why', async () => {
  const view = viewOf();
  const twice = {
    ...series('disk'),
    labels: [
      ['__name__', 'disk'],
      ['dev', 'a'],
      ['dev', 'b'],
    ],
  };
  const response = await remoteWrite(collector, 1, [twice, series('disk', { dev: 'c' })], view);
  expect([response.status, await response.text()]).toEqual([
    400,
    expect.stringMatching(/same label name twice.*"disk"/),
  ]);
  expect(await view.lines(1)).toEqual(['disk{dev="c"} 3']);
});

it('takes snappy with no headers, and refuses a stranger and a body that is not snappy', async () => {
  const post = async (body, dataid?) =>
    (await collector.fetch('/api/v1/write', { method: 'POST', body, dataid })).status;
  const body = encodeWrite(1, [series('a')]);
  expect([await post(compressSync(body)), await post(body), await post(compressSync(body), 9)]).toEqual([
    204, 400, 401,
  ]);
});

it.each([1, 2])("C16 keeps the bits of version %i's staleness markers", async (version) => {
  const view = viewOf();
  const body = encodeWrite(version, [series('a'), { labels: { __name__: 'h' }, histograms: [{ sum: 3 }] }]);
  const three = Buffer.from(Float64Array.of(3).buffer);
  for (let at; (at = body.indexOf(three)) >= 0;) body.writeBigUInt64LE(STALE_BITS, at);
  await remoteWrite(collector, version, body, view);
  expect((await view.samples(2)).map(({ bits }) => bits)).toEqual([STALE_BITS, STALE_BITS]);
});

it('brings an exemplar to Prometheus even when its sample came in an earlier request', async () => {
  const prometheus = await startPrometheus({ args: ['--enable-feature=exemplar-storage'] });
  const own = await startPipeline({ remote_write: [{ url: prometheus.writeUrl, batch_wait: '10ms' }] });
  const sample = series('hits');
  const exemplars = [{ labels: { trace_id: 'abc' }, value: 1, timestamp: Date.now() }];
  await remoteWrite(own.collector, 2, [sample]);
  expect(outcome(await remoteWrite(own.collector, 2, [{ labels: sample.labels, exemplars }]))).toEqual([204, 0, 0, 1]);

  await eventually(async () => {
    expect(await prometheus.api('query_exemplars', { query: 'hits' })).toMatchObject([
      { exemplars: [{ labels: { trace_id: 'abc' } }] },
    ]);
  });
  expect(await prometheus.query('hits[1h]')).toMatchObject([{ values: [[sample.samples[0].timestamp / 1000, '3']] }]);
  expect(await prometheus.query('hits')).toHaveLength(1);
  await Promise.all([own.collector.stop(), prometheus.process.stop()]);
});

describe('Prometheus, set up as the docs show', () => {
  const native = { count: 3, sum: 5, schema: 2, positiveSpans: [{ offset: 1, length: 2 }], positiveDeltas: [1, 1] };

  /** A scrape target whose `gone` metric can be removed. */
  async function startTarget() {
    const target = { address: '', hasGone: false };
    const server = createServer((_, response) => {
      const timestamp = { seconds: Math.floor(Date.now() / 1000) };
      const exemplar = { labels: labelList({ trace_id: 'abc' }), value: 1, timestamp };
      const families = [
        { name: 'jobs_total', help: 'Jobs done', type: 'counter', metrics: [{ counter: { value: 7, exemplar } }] },
        { name: 'wait', help: 'Wait', type: 'histogram', metrics: [{ histogram: native }] },
        { name: 'gone', type: 'gauge', metrics: [{ gauge: { value: 1 } }] },
      ];
      response
        .writeHead(200, { 'content-type': DELIMITED })
        .end(encodeFamilies(families.slice(0, target.hasGone ? 2 : 3)));
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    target.address = `127.0.0.1:${server.address().port}`;
    return target;
  }

  it.each([1, 2])('sends everything in version %i', async (version) => {
    const view = viewOf();
    const target = await startTarget();
    const [remote] = parse(snippet('prometheus', collector)).remote_write;
    remote.authorization.credentials_file = join(scratchDir('token'), 'token');
    writeFileSync(remote.authorization.credentials_file, tokenOf(view.dataid));
    if (version === 1) delete remote.protobuf_message;
    const scrape = { job_name: 'app', scrape_interval: '200ms', scrape_native_histograms: true };
    const prometheus = await startPrometheus({
      config: {
        scrape_configs: [{ ...scrape, static_configs: [{ targets: [target.address] }] }],
        remote_write: [{ ...remote, queue_config: { batch_send_deadline: '100ms' } }],
      },
      args: ['--enable-feature=exemplar-storage,metadata-wal-records'],
    });

    expect((await view.samples(1, 'wait'))[0].histogram).toMatchObject(native);
    await view.samples(1, 'gone');
    target.hasGone = true;
    await eventually(async () => {
      expect((await view.samples(1, 'gone')).at(-1).bits).toBe(STALE_BITS);
      const exemplars = [expect.objectContaining({ labels: { trace_id: 'abc' } })];
      expect(await view.samples(1, 'jobs_total')).toContainEqual(expect.objectContaining({ value: 7, exemplars }));
    });
    if (version === 1) expect(await view.entries()).toEqual([]);
    else
      await view.hasEntries({
        jobs_total: { __type: 'counter', __description: 'Jobs done' },
        wait: { __original_type: 'histogram' },
      });
    const page = await (await fetch(`${prometheus.url}/metrics`)).text();
    expect(page.match(/^prometheus_remote_storage_(samples|exemplars|histograms)_failed_total.* 0$/gm)).toHaveLength(3);
    await prometheus.process.stop();
  });
});
