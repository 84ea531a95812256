/** OTLP in the other shapes and transports that it comes in. LOADS=regex picks some of the loads. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:http2';
import { gzipSync } from 'node:zlib';
import { OTLP } from '../../collector/receivers/otlp/schema.ts';
import { protobufTypeOf } from '../../collector/wire/schema.ts';
import { tenant, tokenOf } from '../support/collector.ts';
import { METRICS_EXPORT } from '../support/grpc.ts';
import { metricsRequest } from '../support/otlp.ts';
import { compare, type Load } from './compare.ts';
import {
  gaugePoint,
  gaugesLoad,
  otlpLoad,
  podResource,
  routeLabels,
  sdkLike,
  sdkLikeLoad,
  times,
} from './otlp-loads.ts';
import { AUTHORIZATION, otelCollector, ours, peers } from './targets.ts';

const MetricsRequest = protobufTypeOf(OTLP, 'MetricsRequest');
const TEN_SAMPLES = { counters: 2, histograms: 0, points: 5 };

/** For forms that cost more to make than to receive: a few bodies per sender are made ahead, and take turns. */
function madeAhead(convert: (body: Buffer) => Buffer) {
  const made = new Map();
  return (body: Buffer, sender: number, round: number) => {
    const key = `${sender} ${round % 4}`;
    if (!made.has(key)) made.set(key, convert(body));
    return made.get(key);
  };
}

const asJson = (body: Buffer) =>
  Buffer.from(JSON.stringify(MetricsRequest.toObject(MetricsRequest.decode(body), { longs: String })));

const shuffledLabels = (index: number) =>
  Object.fromEntries(Object.entries(routeLabels(index)).sort(() => Math.random() - 0.5));

const unicodeLabels = (index: number) => ({
  ...routeLabels(index),
  'http.route': `/商品/検索/${'結果ページ🛒'.repeat(12)}/${index}`,
});

/** Every point of every request is a series never seen before. */
export function churnLoad(): Load {
  const requests = times(100, (pod) => {
    const dataPoints = (metric) =>
      times(100, (index) => gaugePoint({ ...routeLabels(index), 'request.id': `@@@@@@@@-${metric}-${index}` }));
    return metricsRequest(
      times(10, (metric) => ({ name: `job.step${metric}.size`, gauge: { dataPoints: dataPoints(metric) } })),
      podResource(pod),
    );
  });
  const places = [];
  const pack = (body: Buffer, sender: number, round: number) => {
    places[sender] ??= Array.from(body.toString('latin1').matchAll(/@{8}-/g), (match) => match.index);
    const id = round.toString(16).padStart(8, '0');
    for (const at of places[sender]) body.write(id, at, 'latin1');
    return body;
  };
  return otlpLoad('series churn', requests, 1000, { pack });
}

/** As an agent relays them: a hundred pods of ten samples in each request. */
export function relayedLoad(): Load {
  const pods = sdkLike({ pods: 1600, ...TEN_SAMPLES }).requests.flatMap(({ resourceMetrics }) => resourceMetrics);
  return otlpLoad(
    'many small pods in one request',
    times(16, (at) => ({ resourceMetrics: pods.slice(at * 100, at * 100 + 100) })),
    1000,
  );
}

function grpcLoad(): Load {
  const load = sdkLikeLoad('gRPC');
  const headers = {
    ':method': 'POST',
    ':path': METRICS_EXPORT,
    'content-type': 'application/grpc',
    te: 'trailers',
    ...AUTHORIZATION,
  };
  return {
    ...load,
    connect({ grpcAddress }) {
      const session = connect(`http://${grpcAddress}`);
      return {
        async send(sender, round) {
          const body = load.body(sender, round);
          const framed = Buffer.concat([Buffer.alloc(5), body]);
          framed.writeUInt32BE(body.length, 1);
          const [trailers] = await once(session.request(headers).end(framed).resume(), 'trailers');
          assert.equal(trailers['grpc-status'], '0');
        },
        close: () => session.close(),
      };
    },
  };
}

const beside = (load: Load, target = ours()) => compare(load, [target, ...peers()]);

const RUNS = {
  gzip: () => beside(sdkLikeLoad('gzip', {}, { headers: { 'content-encoding': 'gzip' }, pack: madeAhead(gzipSync) })),
  grpc: () => compare(grpcLoad(), [ours(), ...(process.env.OTELCOL ? [otelCollector(process.env.OTELCOL)] : [])]),
  json: () =>
    compare(sdkLikeLoad('JSON', {}, { headers: { 'content-type': 'application/json' }, pack: madeAhead(asJson) }), [
      ours(),
    ]),
  small: () => beside(sdkLikeLoad('small requests', TEN_SAMPLES)),
  relayed: () => beside(relayedLoad()),
  churn: () => beside(churnLoad()),
  unicode: () => beside(sdkLikeLoad('long Unicode values', { labelsOf: unicodeLabels })),
  shuffled: () => beside(sdkLikeLoad('shuffled attribute order', { labelsOf: shuffledLabels })),
  paced: () => beside(gaugesLoad('one-point gauges at 100,000 a second', { requestsPerSecond: 100 })),
  pods: () => beside(sdkLikeLoad('SDK-like, ten times the pods', { pods: 1000 })),
  bodies: () => beside(sdkLikeLoad('SDK-like, ten times the body', { pods: 16, counters: 160, histograms: 20 })),
  async tenants() {
    for (const count of [10, 100, 1000]) {
      const headers = (sender) => ({ authorization: `Bearer ${tokenOf(1001 + (sender % count))}` });
      await beside(
        sdkLikeLoad(`SDK-like, ${count} tenants`, { pods: 1000 }, { headers }),
        ours({ tenants: times(count, (at) => tenant(1001 + at)) }),
      );
    }
  },
};

export async function run() {
  for (const [name, measure] of Object.entries(RUNS))
    if (new RegExp(process.env.LOADS ?? '').test(name)) await measure();
}
