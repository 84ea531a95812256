import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { tokenDigest } from '../../contract/tokens.ts';
import { Collector, tenant, tokenOf } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { counter, gauge, metricsRequest, point, pushMetrics, resourceMetrics, T } from '../support/otlp.ts';
import { scratchDir } from '../support/scratch.ts';
import { Sink } from '../support/sink.ts';

const AES_V0 = 'MDEyMzQ1Njc4OWFiY2RlZuBDdAw8f7s9vANcMk856wCv65ds1G9Cv1+YpWmMLOL7';
const AES_V1 = 'ZmVkY2JhOTg3NjU0MzIxMI967eZ9jx+Sx0Kfl7fCu2DFCPg+keIy5ZoqBhTZ7nB0P4zKYGxWYqeiqwZ0MMx4xg==';

function bkTokens(key: string, iv: string, salt: string) {
  const key_file = join(scratchDir(), 'key');
  writeFileSync(key_file, `${key}\r\n`);
  return { key_file, iv, salt };
}

let sink;
let collector;
let config;

beforeAll(async () => {
  sink = await Sink.start();
  config = {
    remote_write: [sink.backend()],
    bk_tokens: bkTokens('example-key-one', '0123456789abcdef', 'bk'),
    limits: { max_body_bytes: '1MiB', max_inflight_bytes: '1MiB', body_timeout: '3s' },
    tenants: [
      tenant(1001, { read_token_sha256: [tokenDigest('reader')] }),
      tenant(1002),
      tenant(1003, { suspend: true }),
      tenant(1004, { drop_metrics: ['debug_*', 'raw.name'], limits: { active_series: 10 } }),
    ],
  };
  collector = await Collector.start(config);
});

function post(request, { query = '', headers = {} } = {}) {
  const init = {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify(request),
  };
  return fetch(`${collector.url}/v1/metrics${query}`, init);
}

const withToken = (token, name = 'm') => post(metricsRequest([gauge(name, 1)]), { headers: { 'x-bk-token': token } });

/** Sends the headers and `sent` bytes of a body of `length`, and then waits. */
async function startUpload(token: string, length: number, sent = 0) {
  const [host, port] = collector.listen.http.split(':');
  const socket = connect({ host, port }).on('error', () => {});
  socket.write(
    `POST /v1/metrics HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer ${token}\r\nContent-Type: application/json\r\nContent-Length: ${length}\r\n\r\n${' '.repeat(sent)}`,
  );
  const [answer] = await once(socket, 'data');
  socket.destroy();
  return String(answer);
}

describe('a token', () => {
  const token = tokenOf(1002);
  const places = {
    bearer: { headers: { authorization: `bearer  ${token}` } },
    basic: { headers: { authorization: `Basic ${btoa(`bkmonitor:${token}`)}` } },
    bk_header: { headers: { 'X-BK-TOKEN': token, authorization: `Bearer ${tokenOf(1001)}` } },
    bk_query: { query: `?X-BK-TOKEN=${token}`, headers: { 'X-BK-TOKEN': tokenOf(1001) } },
    tps_header: { headers: { 'X-Tps-TenantID': token } },
    tps_query: { query: `?a=b&X-Tps-TenantID=${token}` },
  };
  it.each(Object.keys(places))('decides the DataID from its place: %s', async (place) => {
    expect(
      (await post(metricsRequest([gauge(place, 1)], { resource: { dataid: '1001' } }), places[place])).status,
    ).toBe(200);
    expect((await sink.received(1, place))[0].labels.dataid).toBe('1002');
  });

  it('is judged for each resource that carries one, and passes to no other', async () => {
    const resource = (name, token) =>
      resourceMetrics([gauge(`mixed.${name}`, 1)], { resource: token ? { 'bk.data.token': token } : {} });
    const request = { resourceMetrics: [resource('own', tokenOf(1002)), resource('none'), resource('bad', 'wrong')] };
    const answer = await post(request, { headers: { 'x-bk-token': tokenOf(1001) } });
    expect((await answer.json()).partialSuccess).toEqual({
      rejectedDataPoints: '1',
      errorMessage: 'the token is not known',
    });
    const samples = await sink.received(2, ({ name }) => name.startsWith('mixed'));
    expect(samples.map(({ name, labels }) => `${name} ${labels.dataid} ${labels.bk_data_token}`).sort()).toEqual([
      'mixed_none 1001 undefined',
      'mixed_own 1002 undefined',
    ]);
    expect((await (await post(request)).json()).partialSuccess.rejectedDataPoints).toBe('2');
    expect((await post({ resourceMetrics: [resource('none'), resource('bad', 'wrong')] })).status).toBe(401);
  });

  it('is refused when missing, unknown, a digest, read-only or suspended, and never repeated', async () => {
    const tokens = ['not-a-token', tokenDigest(tokenOf(1001)), 'reader', tokenOf(1003)];
    const answers = await Promise.all([post({}), post('not OTLP'), ...tokens.map((token) => withToken(token))]);
    expect(answers.map(({ status }) => status)).toEqual([401, 401, 401, 401, 403, 403]);
    expect(await answers[2].text()).not.toContain('not-a-token');
  });

  it("may be bk-collector's AES form, for a DataID that has a tenant", async () => {
    expect((await withToken(AES_V0, 'aes')).status).toBe(200);
    expect((await sink.received(1, 'aes'))[0].labels).toMatchObject({ dataid: '1001', app_name: 'demo' });
    // In CBC, this prefix would turn the DataID 1001 into 1002 if it were used as the IV.
    const forged = Buffer.from(AES_V0, 'base64');
    forged[3] ^= 3;
    expect((await withToken(forged.toString('base64'))).status).toBe(401);

    const second = { ...config, bk_tokens: bkTokens('example-key-two', 'fedcba9876543210', '##') };
    await collector.reconfigure(second);
    expect([(await withToken(AES_V0)).status, (await withToken(AES_V1)).status]).toEqual([401, 401]);
    await collector.reconfigure({ ...second, tenants: [...config.tenants, { dataid: 2001 }] });
    expect((await post(metricsRequest([gauge('aes1', 1)]), { query: `?X-BK-TOKEN=${AES_V1}` })).status).toBe(200);
    expect((await sink.received(1, 'aes1'))[0].labels).toMatchObject({ dataid: '2001', app_name: 'shop##结算' });
  });

  it("may not be an AES one that a DataID's former owner could hold", async () => {
    const own = await Collector.start({ bk_tokens: config.bk_tokens });
    const status = async () =>
      (await pushMetrics(own, [gauge('aes', 1)], { headers: { 'x-bk-token': AES_V0 } })).status;
    expect(await status()).toBe(200);
    const policy = JSON.stringify({ version: 2, revision: 5, handovers: { 1001: 4 } });
    expect((await own.admin('/admin/policy', { policy }, 'PUT')).status).toBe(200);
    await eventually(async () => expect((await pushMetrics(own, [gauge('listed', 1)])).status).toBe(200));
    expect(await status()).toBe(401);
    await own.stop();
  });

  it('may be left out with anonymous_dataid, but a wrong one is still refused', async () => {
    await collector.reconfigure({ ...config, anonymous_dataid: 7 });
    expect([(await post(metricsRequest([gauge('nobody', 1)]))).status, (await withToken('wrong')).status]).toEqual([
      200, 401,
    ]);
    expect((await sink.received(1, 'nobody'))[0].labels.dataid).toBe('7');
    await collector.reconfigure(config);
  });
});

describe('a body', () => {
  it('is not waited for when the token is wrong or its length is over the limit', async () => {
    expect(await startUpload('wrong', 1000)).toMatch(/^HTTP\/1.1 401/);
    expect(await startUpload(tokenOf(1001), 2 ** 40)).toMatch(/^HTTP\/1.1 413.*limits.max_body_bytes/s);
  });

  it('that stalls holds its share of the budget, shuts out no small one, and times out', async () => {
    const stalled = startUpload(tokenOf(1001), 900_000, 800_000);
    await eventually(async () => expect(await collector.metric('metricmeta_inflight_bytes')).toBe(800_000));
    expect((await withToken(tokenOf(1002))).status).toBe(200);
    expect(await startUpload(tokenOf(1002), 900_000, 800_000)).toMatch(
      /^HTTP\/1.1 429.*retry-after: 1.*max_inflight_bytes/s,
    );
    expect(await stalled).toMatch(/^HTTP\/1.1 503.*limits.body_timeout/s);
    expect(await collector.metric('metricmeta_requests_total', { code: 408 })).toBe(1);
    expect(await collector.metric('metricmeta_inflight_bytes')).toBe(0);
  });
});

describe('a flood', () => {
  const push = async (metrics) =>
    (await (await pushMetrics(collector, metrics, { dataid: 1004 })).json()).partialSuccess;
  const series = (from, to, timeMs) =>
    Array.from({ length: to - from }, (_, index) => point(1, timeMs, { id: String(from + index) }));

  it('is stopped by drop_metrics, on output or original names', async () => {
    const partial = await push([gauge('debug.loop', 1), gauge('raw.name', 1), gauge('wanted', 1)]);
    expect(partial).toEqual({ rejectedDataPoints: '2', errorMessage: expect.stringContaining('drop_metrics') });
    expect((await sink.received(1, ({ labels }) => labels.dataid === '1004')).map(({ name }) => name)).toEqual([
      'wanted',
    ]);
  });

  it('of new series is refused, while existing ones flow, and status names the culprit', async () => {
    expect(await push([counter('by.user', series(0, 50, T))])).toMatchObject({ rejectedDataPoints: '41' });
    expect(await push([counter('by.user', series(0, 9, T + 1)), gauge('wanted', 2)])).toBeUndefined();
    expect(await sink.received(18, 'by_user')).toHaveLength(18);
    const { series: status } = (await collector.status()).tenants.find(({ dataid }) => dataid === 1004);
    expect(status).toEqual({
      active: 10,
      limit: 10,
      top_metrics: [
        { metric: 'by_user', series: 9 },
        { metric: 'wanted', series: 1 },
      ],
    });
    expect(await collector.metric('metricmeta_rejected_samples_total', { dataid: 1004, reason: 'active_series' })).toBe(
      41,
    );
  });
});

describe('the admin port', () => {
  it("takes only the admin token, and its routes are not on the senders' port", async () => {
    const asTenant = { headers: { authorization: `Bearer ${tokenOf(1001)}` } };
    const answers = [
      fetch(`${collector.adminUrl}/admin/status`),
      fetch(`${collector.adminUrl}/admin/status`, asTenant),
      collector.fetch('/admin/status'),
      collector.fetch('/metrics'),
    ];
    expect((await Promise.all(answers)).map(({ status }) => status)).toEqual([401, 401, 404, 404]);
  });

  it('cleans once for each DataID and token', async () => {
    for (const body of [
      { token: 'r1', dataid: 1001 },
      { token: 'r2', dataid: 1001 },
      { token: 'r1', dataid: 1001 },
      { token: 'r1', dataid: 1002 },
      { token: 'r1' },
    ]) {
      expect((await collector.admin('/admin/clean', body)).status).toBe(200);
    }
    expect(await collector.metric('bk_collector_metric_metadata_cleans_total')).toBe(4);
    expect((await collector.admin('/admin/clean', { token: 'r3', dataID: 1001 })).status).toBe(400);
  });

  it('keeps nothing of a request that was still arriving when its tenant was removed', async () => {
    const own = await Collector.start({ tenants: [tenant(1001), tenant(1002)] });
    const body = new TransformStream();
    const writer = body.writable.getWriter();
    const answer = own.fetch('/metrics/job/late', { method: 'POST', body: body.readable, duplex: 'half' });
    await writer.write(Buffer.from('late 1\n'));
    await eventually(async () => expect(await own.metric('metricmeta_inflight_bytes')).toBeGreaterThan(0));
    await own.reconfigure({ tenants: [tenant(1002)] });
    await writer.close();
    expect((await answer).status).toBe(401);
    expect(await own.metric('metricmeta_accepted_samples_total')).toBe(0);
  });

  it('purges only a DataID that has no tenant', async () => {
    expect((await collector.admin('/admin/purge', { dataid: 1001 })).status).toBe(409);
    expect((await collector.admin('/admin/purge', { dataid: 7 })).status).toBe(200);
  });
});
