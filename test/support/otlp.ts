/** OTLP requests in their JSON form, and ways to send them. */
import { OTLP } from '../../collector/receivers/otlp/schema.ts';
import { protobufTypeOf } from '../../collector/wire/schema.ts';

/** A recent whole hour, in milliseconds. */
export const T = Math.floor(Date.now() / 3_600_000) * 3_600_000;

export const nanos = (ms: number) => `${ms}000000`;

export const DELTA = 1;
export const CUMULATIVE = 2;

/** Strings stand for themselves; give any other value as an AnyValue. */
export function attributes(values = {}) {
  return Object.entries(values).map(([key, value]) => ({
    key,
    value: typeof value === 'string' ? { stringValue: value } : value,
  }));
}

export function point(value: number, timeMs = T, labels = {}) {
  return { timeUnixNano: nanos(timeMs), asDouble: value, attributes: attributes(labels) };
}

/** `points` is a list of points, or one value at T. `more` adds `unit` or `description`. */
export function gauge(name: string, points: number | object[], more = {}) {
  return { name, ...more, gauge: { dataPoints: typeof points === 'number' ? [point(points)] : points } };
}

export function counter(name: string, points: number | object[], { temporality = CUMULATIVE, ...more } = {}) {
  return {
    name,
    ...more,
    sum: { isMonotonic: true, aggregationTemporality: temporality, ...gauge(name, points).gauge },
  };
}

export function resourceMetrics(metrics: object[], { service = 'cart', scope = 'app', resource = {} } = {}) {
  return {
    resource: { attributes: attributes({ 'service.name': service, ...resource }) },
    scopeMetrics: [{ scope: { name: scope }, metrics }],
  };
}

export function metricsRequest(metrics: object[], options = {}) {
  return { resourceMetrics: [resourceMetrics(metrics, options)] };
}

const MetricsRequest = protobufTypeOf(OTLP, 'MetricsRequest');

/** Encodes with protobufjs. Bytes, trace ids included, must be Buffers or base64. */
export function toProtobuf(request: object): Buffer {
  return Buffer.from(MetricsRequest.encode(MetricsRequest.fromObject(request)).finish());
}

/** Posts a body as it is: a string or an object as JSON, a Buffer as protobuf. */
export function postOtlp(collector, body, { dataid = 1001, headers = {} } = {}) {
  const type = Buffer.isBuffer(body) ? 'application/x-protobuf' : 'application/json';
  return collector.fetch('/v1/metrics', {
    method: 'POST',
    dataid,
    headers: { 'content-type': type, ...headers },
    body: Buffer.isBuffer(body) || typeof body === 'string' ? body : JSON.stringify(body),
  });
}

/** Sends metrics as JSON, from service `cart` and scope `app` unless `options` says otherwise. */
export function pushMetrics(collector, metrics: object[], options = {}) {
  return postOtlp(collector, metricsRequest(metrics, options), options);
}
