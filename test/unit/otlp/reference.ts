/** The naming and conversion rules, written plainly over what protobufjs decodes. */
import { formatBound } from '../../../collector/batch/naming.ts';
import { OTLP } from '../../../collector/receivers/otlp/schema.ts';
import { protobufTypeOf } from '../../../collector/wire/schema.ts';
import { RECEIVED_MS } from '../../support/convert.ts';
import { seriesText } from '../../support/remote-write.ts';

const MetricsRequest = protobufTypeOf(OTLP, 'MetricsRequest');
const REPLICA_LABELS = ['host_name', 'instance'];

function spell(name: string, { isMetric = false, suffix = '' } = {}) {
  const foreign = isMetric ? '[^\\p{L}\\p{Nd}_:]+' : '[^\\p{L}\\p{Nd}_]+';
  const normal =
    name.replace(new RegExp(`^${foreign}|${foreign}$`, 'gu'), '').replace(new RegExp(foreign, 'gu'), '_') + suffix;
  if (/^[\w:]+$/.test(normal)) return normal.replace(/^\d/, '_$&');
  const escape = (character) =>
    /[a-zA-Z\d:]/.test(character) ? character : `_${character.codePointAt(0).toString(16)}_`;
  return `U__${Array.from(normal, (character) => (character === '_' ? '__' : escape(character))).join('')}`;
}

function json(value = {}) {
  if (value.arrayValue) return `[${(value.arrayValue.values ?? []).map(json).join()}]`;
  if (value.kvlistValue) {
    const pairs = (value.kvlistValue.values ?? []).map(
      ({ key = '', value }) => `${JSON.stringify(key)}:${json(value)}`,
    );
    return `{${pairs.sort((a, b) => (a < b ? -1 : 1)).join()}}`;
  }
  return (
    value.intValue ??
    JSON.stringify(value.stringValue ?? value.bytesValue ?? value.boolValue ?? value.doubleValue ?? null)
  );
}

function labelsOf(attributes = []) {
  const labels = new Map();
  for (const { key, value = {} } of attributes.toSorted((a, b) => Buffer.from(a.key).compare(Buffer.from(b.key)))) {
    const text = value.stringValue ?? value.bytesValue ?? (Object.keys(value).length === 0 ? '' : json(value));
    if (text !== '') labels.set(spell(key), labels.has(spell(key)) ? `${labels.get(spell(key))};${text}` : text);
  }
  return Object.fromEntries(labels);
}

/** `[suffix, value, extra labels]` for each series of a point. */
function rowsOf(metric, point) {
  const count = Number(point.count ?? 0);
  if (metric.summary) {
    const quantiles = (point.quantileValues ?? []).map(({ quantile = 0, value = 0 }) => [
      '',
      value,
      { quantile: formatBound(quantile) },
    ]);
    return [...quantiles, ['_count', count], ['_sum', point.sum ?? 0]];
  }
  if (!metric.histogram) return [['', point.asDouble ?? Number(point.asInt)]];
  let total = 0;
  return [
    ...(point.explicitBounds ?? []).map((bound, index) => [
      '_bucket',
      (total += Number(point.bucketCounts[index])),
      { le: formatBound(bound) },
    ]),
    ['_bucket', count, { le: '+Inf' }],
    ['_count', count],
    ['_sum', point.flags & 1 ? 0 : point.sum],
    ['_min', point.min],
    ['_max', point.max],
  ].filter(([, value]) => value !== undefined);
}

function* samplesOf(metric, shared, fallbacks) {
  const reserved = (metric.histogram && 'le') || (metric.summary && 'quantile');
  for (const point of (metric.gauge ?? metric.sum ?? metric.histogram ?? metric.summary).dataPoints ?? []) {
    const labels = { ...fallbacks, ...labelsOf(point.attributes), ...shared, dataid: '1001' };
    if (reserved in labels) labels[`exported_${reserved}`] = labels[reserved];
    delete labels[reserved];
    const millis = (nanos = '0') => Number(BigInt(nanos) / 1_000_000n);
    for (const [suffix, value, extra] of rowsOf(metric, point)) {
      yield {
        series: seriesText({ ...labels, ...extra, __name__: spell(metric.name, { isMetric: true, suffix }) }),
        value: point.flags & 1 ? 'stale' : value,
        timeMs: millis(point.timeUnixNano) || RECEIVED_MS,
        startMs: millis(point.startTimeUnixNano),
      };
    }
  }
}

export function expectedSamples(body: Buffer) {
  const request = MetricsRequest.toObject(MetricsRequest.decode(body), { longs: String, bytes: String });
  return request.resourceMetrics.flatMap(({ resource, scopeMetrics }) => {
    const own = labelsOf(resource?.attributes);
    const fallbacks = REPLICA_LABELS.some((label) => label in own) ? {} : { instance: '127.0.0.1' };
    return scopeMetrics.flatMap(({ scope, metrics = [] }) =>
      metrics.flatMap((metric) => [
        ...samplesOf(metric, { ...(scope?.name && { scope_name: scope.name }), ...own }, fallbacks),
      ]),
    );
  });
}
