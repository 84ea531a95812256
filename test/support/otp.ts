/** OTP messages as objects, and a sender that posts them as the Galileo SDK does. */
import { compressSync } from 'snappy';
import { toIdentifier } from '../../collector/receivers/otp/base62.ts';
import { Aggregation, NORMAL_LABELS, OTP, RPC_LABELS } from '../../collector/receivers/otp/schema.ts';
import { protobufTypeOf } from '../../collector/wire/schema.ts';
import { tokenOf } from './collector.ts';

export const OTP_PATH = '/api/v1/metrics/write';

const TYPES = { Metrics: protobufTypeOf(OTP, 'Metrics'), MultiTarget: protobufTypeOf(OTP, 'MultiTarget') };
const WRAPPING = {
  Set: ['gauge', '_set'],
  Min: ['gauge', '_min'],
  Max: ['gauge', '_max'],
  Sum: ['counter', '_total'],
  Counter: ['counter', '_total'],
  Avg: ['counter', ''],
  Histogram: ['histogram', ''],
};

const id = (name: string) => toIdentifier(Buffer.from(name));
const fields = (names, values) => ({
  fields: Object.entries(values).map(([name, value]) => ({ name: names.indexOf(name), value })),
});
const boundText = (bound: number) =>
  bound === Infinity ? '+Inf' : bound.toExponential(3).replace(/e([+-])(\d)$/, 'e$10$2');

/** `buckets` lists `[upper bound, own count]`, rising. */
export function otpHistogram(sum: number, buckets: number[][]) {
  return {
    sum,
    count: buckets.reduce((total, [, count]) => total + count, 0),
    buckets: buckets.map(([high, count], index) => ({
      range: `${boundText(buckets[index - 1]?.[0] ?? 0)}...${boundText(high)}`,
      count,
    })),
  };
}

/** `value` is a number, `{ sum, count }` for `Avg`, or an `otpHistogram`. */
export function otpMetric(name: string, aggregation: keyof typeof WRAPPING, value) {
  const field = { Avg: 'avg', Histogram: 'histogram' }[aggregation] ?? 'value';
  return { name, aggregation: Aggregation[aggregation], [field]: value };
}

/** An entry of `customMetrics`, with its names wrapped and encoded. `metrics` lists the arguments of `otpMetric`. */
export function custom(group: string, metrics, labels = {}) {
  return {
    group,
    labels: Object.entries(labels).map(([name, value]) => ({ name: id(name), value })),
    metrics: metrics.map(([name, aggregation, value]) => {
      const [kind, suffix] = WRAPPING[aggregation];
      return otpMetric(`custom_${kind}_${id(group || 'default')}_${id(name)}${suffix}`, aggregation, value);
    }),
  };
}

/** An entry of `clientMetrics` or `serverMetrics`. */
export function rpc({ started = 0, handled = 0, seconds }, labels = {}) {
  return { started, handled, seconds, labels: fields(RPC_LABELS, labels) };
}

/** `entries` has any of `customMetrics`, `normalMetrics`, `clientMetrics` and `serverMetrics`. The service is `cart`. */
export function otpMessage(entries, { timeMs = Date.now(), labels = {} } = {}) {
  return { timestampMs: timeMs, normalLabels: fields(NORMAL_LABELS, { target: 'STKE.cart', ...labels }), ...entries };
}

/** The protobuf of a message, or of a list of them, not yet packed. */
export function encodeOtp(message): Buffer {
  const [type, object] = Array.isArray(message) ? [TYPES.MultiTarget, { metrics: message }] : [TYPES.Metrics, message];
  return Buffer.from(type.encode(type.fromObject(object)).finish());
}

/** Posts a message, a list of them, or a Buffer as it is. */
export function postOtp(collector, message, { dataid = 1001, headers = {} } = {}) {
  return fetch(collector.url + OTP_PATH, {
    method: 'POST',
    headers: { 'x-galileo-api-key': tokenOf(dataid), 'x-tps-tenantid': '', ...headers },
    body: Buffer.isBuffer(message) ? message : compressSync(encodeOtp(message)),
  });
}
