import { readdirSync, readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { deflateSync, gzipSync, zstdCompressSync } from 'node:zlib';
import { status as Grpc } from '@grpc/grpc-js';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { OTLP } from '../../collector/receivers/otlp/schema.ts';
import { protobufTypeOf } from '../../collector/wire/schema.ts';
import { Collector, tenant, tokenOf } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { callGrpc } from '../support/grpc.ts';
import {
  counter,
  DELTA,
  gauge,
  metricsRequest,
  nanos,
  point,
  postOtlp,
  pushMetrics,
  T,
  toProtobuf,
} from '../support/otlp.ts';
import { STALE_BITS } from '../support/remote-write.ts';
import { Sink } from '../support/sink.ts';

const B = 'dataid="1001",instance="127.0.0.1",scope_name="app",service_name="cart"';
const decode = (name, bytes) => protobufTypeOf(OTLP, name).decode(new Uint8Array(bytes)).toJSON();

let sink;
let collector;

beforeAll(async () => {
  sink = await Sink.start();
  const tenants = [tenant(1001), tenant(1002, { limits: { samples_per_second: 1 } })];
  collector = await Collector.start({
    tenants,
    log_level: 'debug',
    remote_write: [sink.backend()],
    limits: { max_body_bytes: '1MiB' },
  });
});

afterAll(async () => {
  await eventually(async () => {
    const [received, accepted, rejected, delivered] = await Promise.all(
      ['received', 'accepted', 'rejected', 'delivered'].map((state) =>
        collector.metric(`metricmeta_${state}_samples_total`),
      ),
    );
    expect([received, delivered, sink.samples.length + sink.info.length]).toEqual([
      accepted + rejected,
      accepted,
      accepted,
    ]);
  });
});

/** Sends metrics given as JSON text, and returns `[series, value, ms after T]` for each sample called `name`. */
async function arriving(name: string, count: number, metricsJson: string, options = {}) {
  const answer = await postOtlp(collector, JSON.stringify(metricsRequest(['M'])).replace('"M"', metricsJson), options);
  expect([answer.status, await answer.json()]).toEqual([200, {}]);
  return (await sink.received(count, name)).map(({ series, value, timeMs }) => [series, value, timeMs - T]);
}

describe('OTLP over HTTP', () => {
  it('C11: keeps the good points of a request, and reports the others in its own format', async () => {
    const metrics = [gauge('', 1), gauge('%%', 1), gauge('ok.one', 1)];
    const partialSuccess = { rejectedDataPoints: '2', errorMessage: expect.stringContaining('metric name') };
    expect(await (await pushMetrics(collector, metrics)).json()).toEqual({ partialSuccess });
    const answer = await postOtlp(collector, toProtobuf(metricsRequest(metrics)));
    expect([answer.status, answer.headers.get('content-type')]).toEqual([200, 'application/x-protobuf']);
    expect(decode('Response', await answer.arrayBuffer()).partialSuccess.rejected).toBe('2');
    expect((await sink.received(2, 'ok_one'))[0].series).toBe(`ok_one{${B}}`);
  });

  it('C14, C19: reads integers as strings or numbers, enums by name, and a content type with parameters', async () => {
    const sold = (temporality, value) =>
      `{"name":"sold","sum":{"isMonotonic":true,"aggregationTemporality":${temporality},"dataPoints":[{"timeUnixNano":"${nanos(T)}","asInt":${value}}]}}`;
    const metrics = [sold(2, '"41"'), sold(2, 41), sold('"AGGREGATION_TEMPORALITY_CUMULATIVE"', 41)].join();
    const headers = { 'content-type': 'Application/JSON; charset=UTF-8' };
    expect(await arriving('sold', 3, metrics, { headers })).toEqual(
      Array.from({ length: 3 }, () => [`sold{${B}}`, 41, 0]),
    );
    expect((await postOtlp(collector, 'a,b', { headers: { 'content-type': 'text/csv' } })).status).toBe(415);
  });

  it('C15: keeps every nanosecond of a bare number, and sends the oldest first', async () => {
    const points = `{"timeUnixNano":${nanos(T + 5000)},"asDouble":2},{"timeUnixNano":${T + 999}999999,"asDouble":1}`;
    expect(await arriving('level', 2, `{"name":"level","gauge":{"dataPoints":[${points}]}}`)).toEqual([
      [`level{${B}}`, 1, 999],
      [`level{${B}}`, 2, 5000],
    ]);
  });

  it('C16: sends the staleness marker, bit for bit, for no recorded value', async () => {
    await pushMetrics(collector, [gauge('gone', [{ timeUnixNano: nanos(T), flags: 1 }])]);
    expect((await sink.received(1, 'gone'))[0].bits).toBe(STALE_BITS);
  });

  it('C17: leaves deltas as deltas', async () => {
    const hits = counter('hits', [point(5), point(3, T + 10_000)], { temporality: DELTA });
    expect((await arriving('hits', 2, JSON.stringify(hits))).map(([, value]) => value)).toEqual([5, 3]);
    await eventually(async () => {
      const { entries } = await (await collector.fetch('/api/v1/catalog?metric=hits')).json();
      expect(entries).toMatchObject([{ __type: 'counter', __temporality: 'delta', __usage: 'sum' }]);
    });
  });

  it('C18: makes a native histogram of an exponential one', async () => {
    const dataPoints = [
      {
        timeUnixNano: nanos(T),
        scale: 0,
        count: '6',
        sum: 24,
        zeroCount: '1',
        zeroThreshold: 0.001,
        positive: { offset: 1, bucketCounts: ['2', '3'] },
      },
    ];
    await pushMetrics(collector, [{ name: 'blob', exponentialHistogram: { aggregationTemporality: 2, dataPoints } }]);
    expect((await sink.received(1, 'blob'))[0].histogram).toMatchObject({
      schema: 0,
      count: 6,
      sum: 24,
      zeroCount: 1,
      zeroThreshold: 0.001,
      positiveSpans: [{ offset: 2, length: 2 }],
      positiveDeltas: [2, 1],
    });
  });

  describe.each(Object.entries({ gzip: gzipSync, deflate: deflateSync, zstd: zstdCompressSync }))(
    'C20: %s',
    (encoding, pack) => {
      const post = (body) => postOtlp(collector, body, { headers: { 'content-encoding': encoding.toUpperCase() } });
      const body = toProtobuf(metricsRequest([gauge(encoding, 7)]));

      it('is unpacked', async () => {
        expect((await post(pack(body))).status).toBe(200);
        expect((await sink.received(1, encoding))[0].value).toBe(7);
      });

      it('is refused when cut short, not packed at all, or over the limit once unpacked', async () => {
        const cuts = [-1, 12].map((end) => pack(body).subarray(0, end));
        const answers = await Promise.all([...cuts, body, pack(Buffer.alloc(1024 * 1024 + 1))].map(post));
        expect(answers.map(({ status }) => status)).toEqual([400, 400, 400, 413]);
        expect(decode('Status', await answers[3].arrayBuffer()).message).toContain('limits.max_body_bytes');
      });
    },
  );

  it('C20: reads every frame of a body that was packed in several', async () => {
    for (const [encoding, pack] of Object.entries({ gzip: gzipSync, zstd: zstdCompressSync })) {
      const frames = [1, 2].map((value) =>
        pack(toProtobuf(metricsRequest([gauge(`frames_${encoding}`, [point(value, T + value)])]))),
      );
      expect(
        (await postOtlp(collector, Buffer.concat(frames), { headers: { 'content-encoding': encoding } })).status,
      ).toBe(200);
      await sink.received(2, `frames_${encoding}`);
    }
  });

  it('C20: names an unknown encoding', async () => {
    const answer = await postOtlp(collector, '{}', { headers: { 'content-encoding': 'br' } });
    expect([answer.status, (await answer.json()).message]).toEqual([415, expect.stringContaining('"br"')]);
  });

  it('C39: keeps two senders that look alike apart', async () => {
    const [host, port] = collector.listen.http.split(':');
    // Only Linux has further loopback addresses without set-up.
    const addresses = process.platform === 'linux' ? ['127.0.0.2', '127.0.0.3'] : ['127.0.0.1'];
    for (const localAddress of addresses) {
      const headers = {
        authorization: `Bearer ${tokenOf(1001)}`,
        'content-type': 'application/json',
        'x-forwarded-for': '10.1.1.1',
      };
      const body = JSON.stringify(metricsRequest([counter('twins', 5)]));
      await new Promise((resolve) =>
        request({ host, port, localAddress, path: '/v1/metrics', method: 'POST', headers }, resolve).end(body),
      );
    }
    expect((await sink.received(addresses.length, 'twins')).map(({ labels }) => labels.instance)).toEqual(addresses);
  });

  it('C40: leaves a password in no label, log or file', async () => {
    const resource = { 'process.command_args': { arrayValue: { values: [{ stringValue: '-Ddb.password=hunter2' }] } } };
    await pushMetrics(collector, [gauge('jvm.up', 1)], { resource });
    expect((await sink.received(1, 'jvm_up'))[0].series).toBe(`jvm_up{${B}}`);
    const files = readdirSync(collector.dataDir, { recursive: true, withFileTypes: true }).filter((file) =>
      file.isFile(),
    );
    const stored = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'latin1')).join();
    expect(stored).toContain('jvm_up');
    expect(stored + collector.process.output + (await collector.metricsPage())).not.toMatch(/hunter2|token-of-tenant/);
  });

  it('takes an empty request, and tells a wrong method from a wrong path', async () => {
    const answers = [
      postOtlp(collector, Buffer.alloc(0)),
      postOtlp(collector, '{}'),
      collector.fetch('/v1/metrics'),
      collector.fetch('/v1/metric?X-BK-TOKEN=secret', { method: 'POST', body: '{' }),
    ];
    expect((await Promise.all(answers)).map(({ status }) => status)).toEqual([200, 200, 405, 404]);
    expect(await (await answers[3]).text()).not.toContain('secret');
  });

  it('answers 429 with Retry-After to a tenant over its rate, and to no other', async () => {
    const metrics = [
      gauge(
        'burst',
        Array.from({ length: 600 }, (_, index) => point(1, T + index)),
      ),
    ];
    expect((await pushMetrics(collector, metrics, { dataid: 1002 })).status).toBe(200);
    const refused = await pushMetrics(collector, metrics, { dataid: 1002 });
    expect([refused.status, (await refused.json()).message]).toEqual([
      429,
      expect.stringContaining('samples_per_second'),
    ]);
    expect(Number(refused.headers.get('retry-after'))).toBeGreaterThan(500);
    expect((await pushMetrics(collector, metrics)).status).toBe(200);
    expect((await collector.status()).tenants[1].last_refusal).toMatchObject({ by: 'collector', reason: 'rate_limit' });
  });
});

describe('OTLP over gRPC', () => {
  const bodyOf = (name, size = 1) =>
    toProtobuf(
      metricsRequest([
        gauge(
          name,
          Array.from({ length: size }, (_, index) => point(index, T + index)),
        ),
      ]),
    );

  it.each([0, 1, 2])('takes a large request with compression algorithm %i', async (algorithm) => {
    const { code, response } = await callGrpc(collector, bodyOf(`grpc_${algorithm}`, 20_000), {
      channel: { 'grpc.default_compression_algorithm': algorithm },
    });
    expect([code, response.length]).toEqual([Grpc.OK, 0]);
    expect((await sink.received(20_000, `grpc_${algorithm}`))[0].series).toBe(`grpc_${algorithm}{${B}}`);
  });

  it('reports a partial success', async () => {
    expect(decode('Response', (await callGrpc(collector, bodyOf('%', 3))).response).partialSuccess.rejected).toBe('3');
  });

  it("refuses with the specification's codes", async () => {
    const results = await Promise.all([
      callGrpc(collector, bodyOf('m', 20_000), { headers: { authorization: 'Bearer wrong' } }),
      callGrpc(collector, bodyOf('m'), { headers: {} }),
      callGrpc(collector, Buffer.from([0x0a, 0x05])),
      callGrpc(collector, bodyOf('m', 200_000)),
      callGrpc(collector, bodyOf('m'), { method: '/other.Service/Export' }),
    ]);
    expect(results.map(({ code }) => Grpc[code])).toEqual([
      'UNAUTHENTICATED',
      'UNAUTHENTICATED',
      'INVALID_ARGUMENT',
      'RESOURCE_EXHAUSTED',
      'UNIMPLEMENTED',
    ]);
    expect(results[3].details).toContain('limits.max_body_bytes');
  });

  it('gives each of many unread calls on one connection its own code', async () => {
    const body = bodyOf('m', 20_000);
    const refused = () => callGrpc(collector, body, { headers: { authorization: 'Bearer wrong' } });
    const results = await Promise.all(Array.from({ length: 200 }, refused));
    expect(new Set(results.map(({ code }) => Grpc[code]))).toEqual(new Set(['UNAUTHENTICATED']));
  });

  it('signals backpressure with a retry delay', async () => {
    const asThrottled = (size) => callGrpc(collector, bodyOf('m', size), { headers: { 'x-bk-token': tokenOf(1002) } });
    await asThrottled(600);
    const { code, metadata } = await asThrottled(1);
    const [{ typeUrl, value }] = decode('Status', metadata.get('grpc-status-details-bin')[0]).details;
    expect([code, typeUrl]).toEqual([Grpc.UNAVAILABLE, 'type.googleapis.com/google.rpc.RetryInfo']);
    expect(Number(value.retryDelay.seconds)).toBeGreaterThan(400);
  });
});
