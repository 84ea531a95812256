/** Spans into five rules, from the socket to confirmed rows. */
import assert from 'node:assert/strict';
import { randomBytes, randomInt } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { CLIENT, ERROR, eventsToProtobuf, span, spansRequest } from '../support/events.ts';
import { caughtUp, readRollup, rule } from '../support/rollups.ts';
import { Sink } from '../support/sink.ts';
import { CONNECTIONS, overHttp } from './compare.ts';
import { ours } from './targets.ts';
import { cpuSeconds, peakRssMiB } from './usage.ts';

const TARGET = 150_000;
const SECONDS = Number(process.env.BENCH_SECONDS ?? 5);
const SERVICES = 48;
/** Enough that a request seldom comes twice within one merge. */
const REQUESTS = 4 * SERVICES;
const ROUTES = 20;
/** The SDKs' default batch. */
const SPANS = 512;

const served = { source: 'spans', match: { labels: { span_kind: 'server' } }, by: ['service_name', 'http_route'] };
const RULES = [
  rule('calls', { source: 'spans', by: ['service_name', 'span_name'], function: 'cpm' }),
  rule('latency', { ...served, function: 'percentile' }),
  rule('apdex', { ...served, function: 'apdex' }),
  rule('failed', { ...served, function: 'percent', numerator: { labels: { status_code: 'error' } } }),
  rule('slowest', { source: 'spans', match: { name: 'SELECT *' }, by: ['service_name'], function: 'top' }),
];

const hex = (bytes: number) => randomBytes(bytes).toString('hex');

/** As HTTP and database instrumentations make them. A path, a port and an address differ in almost every server span. */
function typicalSpan(index: number) {
  const route = randomInt(ROUTES);
  const isFailure = randomInt(50) === 0;
  const common = { endMs: Date.now() - randomInt(5000), traceId: hex(16), spanId: hex(8), parentSpanId: hex(8) };
  const durationMs = Math.exp(Math.random() * 7);
  if (index % 4 === 0) {
    const labels = {
      'db.system.name': 'postgresql',
      'db.namespace': 'shop',
      'db.query.text': `select id, owner, state, updated_at from table_${route} where id = $1`,
      'server.address': 'postgres.shop.svc',
      'server.port': { intValue: 5432 },
    };
    return span(`SELECT table_${route}`, durationMs, { ...common, kind: CLIENT, labels });
  }
  const labels = {
    'http.request.method': 'GET',
    'http.route': `/api/things${route}/:id`,
    'url.path': `/api/things${route}/${hex(6)}`,
    'url.scheme': 'http',
    'http.response.status_code': { intValue: isFailure ? 500 : 200 },
    'network.protocol.version': '1.1',
    'client.address': `10.1.${randomInt(256)}.${randomInt(256)}`,
    'network.peer.port': { intValue: randomInt(32_768, 61_000) },
    'user_agent.original': 'Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0',
  };
  return span(`GET /api/things${route}/:id`, durationMs, {
    ...common,
    labels,
    status: { code: isFailure ? ERROR : 0 },
  });
}

function requestOf(service: number, spans: number) {
  const resource = {
    'service.version': '1.4.2',
    'service.instance.id': hex(16),
    'deployment.environment.name': 'production',
    'k8s.namespace.name': 'shop',
    'k8s.pod.name': `service-${service}-${hex(5)}`,
    'k8s.node.name': `node-${service % 7}`,
    'telemetry.sdk.name': 'opentelemetry',
    'telemetry.sdk.language': 'nodejs',
    'telemetry.sdk.version': '3.1.2',
  };
  const all = Array.from({ length: spans }, (_, index) => typicalSpan(index));
  return spansRequest(all, { service: `service-${service}`, resource });
}

const PROTOBUF = { 'content-type': 'application/x-protobuf' };
const LOADS = [
  { name: 'protobuf', spans: SPANS, headers: PROTOBUF, encode: eventsToProtobuf },
  {
    name: 'protobuf, gzip',
    spans: SPANS,
    headers: { ...PROTOBUF, 'content-encoding': 'gzip' },
    encode: (request) => gzipSync(eventsToProtobuf(request)),
  },
  { name: 'protobuf, 32 a request', spans: 32, headers: PROTOBUF, encode: eventsToProtobuf },
  {
    name: 'JSON',
    spans: SPANS,
    headers: { 'content-type': 'application/json' },
    encode: (request) => Buffer.from(JSON.stringify(request)),
  },
];

async function measure({ spans, headers, encode }, sink: Sink) {
  const bodies = Array.from({ length: REQUESTS }, (_, index) => encode(requestOf(index % SERVICES, spans)));
  const running = await ours({ rollups: RULES, stream: { persist_interval: `${SECONDS}s` } }).start(sink.url);
  const { collector } = running;
  const { pid } = running.process.child;
  const connect = overHttp({ path: '/v1/traces', headers, body: (index) => bodies[index] });

  /** Lasts until the rows are written, so work that is put off is counted too. */
  async function drive() {
    const endMs = performance.now() + SECONDS * 1000;
    let requests = 0;
    async function work() {
      const connection = await connect(running);
      while (performance.now() < endMs) await connection.send(requests++ % REQUESTS, 0);
      await connection.close();
    }
    await Promise.all(Array.from({ length: CONNECTIONS }, work));
    await caughtUp(collector, 120_000);
    return requests * spans;
  }

  const warmUp = await drive();
  const cpuBefore = cpuSeconds(pid);
  const sent = await drive();
  const rate = sent / (cpuSeconds(pid) - cpuBefore);
  const rssMiB = peakRssMiB(pid);

  const total = async (name: string, value: string) =>
    (await readRollup(collector, name, { value })).flatMap(({ points }) => points).reduce((sum, [, n]) => sum + n, 0);
  const all = warmUp + sent;
  assert.equal(await total('calls', 'calls'), all);
  for (const name of ['latency', 'apdex']) assert.equal(await total(name, 'count'), all * 0.75);
  assert.equal(await total('failed', 'denominator'), all * 0.75);
  assert.equal(await total('slowest', 'count'), all * 0.25);
  await running.process.stop(process.env.PROFILE ? 'SIGTERM' : 'SIGKILL');
  return {
    'spans/CPU-s': Math.round(rate / 1000) * 1000,
    'of target': Number((rate / TARGET).toFixed(2)),
    'peak RSS MiB': Math.round(rssMiB),
  };
}

export async function run() {
  const sink = await Sink.start();
  const rows = {};
  for (const load of LOADS) rows[load.name] = await measure(load, sink);
  assert.deepEqual(sink.samples, []);
  await sink.down();
  console.log(`\nSpans into five rules (${SPANS} a request; the target is ${TARGET} per CPU-second)`);
  console.table(rows);
}
