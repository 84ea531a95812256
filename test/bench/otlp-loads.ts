/** OTLP protobuf loads. Each sender's request is encoded once, and its numbers are rewritten in place for each round. */
import { attributes, CUMULATIVE, metricsRequest, toProtobuf } from '../support/otlp.ts';
import { overHttp, type Load } from './compare.ts';

/** A placeholder's high word says what goes there, and its low word is a weight. */
const Slot = { Time: 0x5eed0001, Count: 0x5eed0002, Total: 0x5eed0003, Reading: 0x5eed0004 };
const SLOT_PREFIX = Buffer.from([0x00, 0xed, 0x5e]);

const integerSlot = (kind: number, weight = 0) => String((BigInt(kind) << 32n) | BigInt(weight));
const doubleSlot = (kind: number, weight = 0) => new Float64Array(Uint32Array.of(weight, kind).buffer)[0];

const START_MS = Date.now();
const TIMES = { startTimeUnixNano: `${START_MS - 3_600_000}000000`, timeUnixNano: integerSlot(Slot.Time) };

/** Returns a function that gives the request with the values and times of a round. */
export function refillable(request: object) {
  const body = toProtobuf(request);
  const view = new DataView(body.buffer, body.byteOffset, body.length);
  const slots = [];
  for (let at = body.indexOf(SLOT_PREFIX); at >= 0; at = body.indexOf(SLOT_PREFIX, at + 1)) {
    slots.push({ at: at - 5, weight: view.getUint32(at - 5, true), kind: view.getUint32(at - 1, true) });
  }
  return (round: number) => {
    const time = BigInt(START_MS + round) * 1_000_000n;
    for (const { at, weight, kind } of slots) {
      if (kind === Slot.Time) view.setBigUint64(at, time, true);
      else if (kind === Slot.Total) view.setFloat64(at, round * weight * 1.37, true);
      else if (kind === Slot.Reading) view.setFloat64(at, Math.round(Math.random() * 100_000) / 100, true);
      else view.setBigUint64(at, BigInt(round * weight), true);
    }
    return body;
  };
}

/** A load over OTLP/HTTP from one request per sender. `pack` may compress or convert each body. */
export function otlpLoad(
  name: string,
  requests: object[],
  samples: number,
  { headers = {}, pack = (body) => body, ...more } = {},
) {
  const refills = requests.map(refillable);
  const body = (sender: number, round: number) => pack(refills[sender](round), sender, round);
  const connect = overHttp({
    path: '/v1/metrics',
    vmagentPath: '/opentelemetry/v1/metrics',
    headers: (sender) => ({
      'content-type': 'application/x-protobuf',
      ...(typeof headers === 'function' ? headers(sender) : headers),
    }),
    body,
  });
  return { name, senders: requests.length, samples, connect, body, ...more } satisfies Load;
}

export const times = <Item>(count: number, make: (index: number) => Item) =>
  Array.from({ length: count }, (_, index) => make(index));
const twoDigits = (number: number) => String(number).padStart(2, '0');

export function gaugePoint(labels = {}) {
  return { ...TIMES, asDouble: doubleSlot(Slot.Reading), attributes: attributes(labels) };
}

/** Ten services of ten groups, each with `metrics` gauges of one point. */
export function gaugeRequests(metrics = 1000) {
  return times(100, (sender) =>
    metricsRequest(
      times(metrics, (index) => ({
        name: `metricmeta_acceptance_${index}`,
        description: `Acceptance gauge ${index}`,
        unit: 'ms',
        gauge: { dataPoints: [gaugePoint()] },
      })),
      {
        service: `metricmeta-scale-${twoDigits(sender % 10)}`,
        scope: `metadata-benchmark-${twoDigits(Math.floor(sender / 10))}`,
      },
    ),
  );
}

export function podResource(pod: number) {
  const service = `checkout-${pod % 10}`;
  return {
    service,
    scope: '@opentelemetry/instrumentation-http',
    resource: {
      'service.version': '1.24.3',
      'service.instance.id': `7c9e6679-7425-40de-944b-${String(pod).padStart(12, '0')}`,
      'deployment.environment.name': 'production',
      'k8s.namespace.name': 'shop',
      'k8s.pod.name': `${service}-5d8f7c9b6d-${pod.toString(36).padStart(5, 'x')}`,
      'host.name': `node-${pod % 17}.eu-west-1.internal`,
      'telemetry.sdk.name': 'opentelemetry',
      'telemetry.sdk.language': 'nodejs',
      'telemetry.sdk.version': '2.1.0',
    },
  };
}

const BOUNDS = [0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10];
const ROUTES = ['/api/cart', '/api/cart/items', '/api/checkout', '/api/orders/:id', '/api/products/search'];

export function routeLabels(index: number) {
  return {
    'http.request.method': ['GET', 'POST'][index % 2],
    'http.route': ROUTES[(index >> 1) % ROUTES.length],
    'http.response.status_code': { intValue: [200, 404, 500][Math.floor(index / 10) % 3] },
    'url.scheme': 'https',
  };
}

/** Counts that rise at different speeds, most in the middle buckets. */
function histogramPoint(labels: object, seed: number) {
  const weights = times(BOUNDS.length + 1, (bucket) =>
    Math.max(0, ((seed * 7 + bucket * 13) % 11) + 20 - 5 * Math.abs(bucket - 4)),
  );
  return {
    ...TIMES,
    attributes: attributes(labels),
    count: integerSlot(
      Slot.Count,
      weights.reduce((sum, weight) => sum + weight),
    ),
    sum: doubleSlot(Slot.Total, seed + 3),
    min: 0.002 + seed / 1e5,
    max: doubleSlot(Slot.Reading),
    explicitBounds: BOUNDS,
    bucketCounts: weights.map((weight) => integerSlot(Slot.Count, weight)),
  };
}

/**
 * What an SDK exports from each of `pods`: 10 resource attributes; counters, and histograms of 14 bounds, with 4
 * attributes. Ours also forwards each histogram's minimum and maximum, and gets no credit for them.
 */
export function sdkLike({ pods = 100, counters = 16, histograms = 2, points = 20, labelsOf = routeLabels } = {}) {
  const requests = times(pods, (pod) => {
    const data = (make) => ({
      aggregationTemporality: CUMULATIVE,
      dataPoints: times(points, (index) => make(labelsOf(index), index)),
    });
    const counterPoint = (metric) => (labels, index) => ({
      ...TIMES,
      attributes: attributes(labels),
      asInt: integerSlot(Slot.Count, 1 + ((metric * 31 + index * 17) % 200)),
    });
    const metrics = [
      ...times(counters, (metric) => ({
        name: `shop.operation${metric}.calls`,
        description: 'Calls that the server has answered.',
        unit: '{call}',
        sum: { isMonotonic: true, ...data(counterPoint(metric)) },
      })),
      ...times(histograms, (metric) => ({
        name: `http.${['server', 'client'][metric % 2]}.request.duration${metric >> 1 || ''}`,
        description: 'Duration of HTTP requests.',
        unit: 's',
        histogram: data((labels, index) => histogramPoint(labels, index + metric)),
      })),
    ];
    return metricsRequest(metrics, podResource(pod));
  });
  const samples = points * (counters + histograms * (BOUNDS.length + 3));
  return { requests, samples, forwarded: ({ collector }) => samples + (collector ? 2 * points * histograms : 0) };
}

export function sdkLikeLoad(name = 'SDK-like OTLP', shape = {}, options = {}) {
  const { requests, samples, forwarded } = sdkLike(shape);
  return otlpLoad(name, requests, samples, { forwarded, ...options });
}

export function gaugesLoad(name = '10 × 10 × 1,000 one-point gauges', options = {}) {
  return otlpLoad(name, gaugeRequests(), 1000, options);
}
