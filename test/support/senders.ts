/** Requests in Prometheus's protocols, encoded with protobufjs, and ways to send them. */
import { compressSync } from 'snappy';
import { EXPOSITION } from '../../collector/receivers/pushgateway/schema.ts';
import { REMOTE_WRITE, WRITE_V2_TYPE } from '../../collector/wire/remote-write.ts';
import { protobufTypeOf } from '../../collector/wire/schema.ts';

export const OPENMETRICS = 'application/openmetrics-text; version=1.0.0';
export const DELIMITED = 'application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; encoding=delimited';
export const WRITE_TYPES = { 1: 'application/x-protobuf', 2: `application/x-protobuf;proto=${WRITE_V2_TYPE}` };

const Family = protobufTypeOf(EXPOSITION, 'Family');
const REQUESTS = { 1: protobufTypeOf(REMOTE_WRITE, 'RequestV1'), 2: protobufTypeOf(REMOTE_WRITE, 'RequestV2') };

/** Labels may be an object, or a list of pairs if a name is to repeat. */
const pairsOf = (labels = {}) => (Array.isArray(labels) ? labels : Object.entries(labels));

export const labelList = (labels) => pairsOf(labels).map(([name, value]) => ({ name, value }));

export function encodeFamilies(families: object[]): Buffer {
  return Buffer.concat(families.map((family) => Family.encodeDelimited(Family.fromObject(family)).finish()));
}

/** Encodes a request message as it is given, uncompressed. */
export function encodeRequest(version: 1 | 2, request: object): Buffer {
  return Buffer.from(REQUESTS[version].encode(REQUESTS[version].fromObject(request)).finish());
}

/** Each series is `{ labels, samples, histograms, exemplars }`, and for version 2 `metadata: { type, help, unit }`. */
export function encodeWrite(version: 1 | 2, series: object[]): Buffer {
  const symbols = new Map([['', 0]]);
  const ref = (text = '') => symbols.get(text) ?? symbols.set(text, symbols.size).size - 1;
  const spell = ({ labels, ...rest }) => ({
    ...rest,
    ...(version === 1 ? { labels: labelList(labels) } : { labelRefs: pairsOf(labels).flat().map(ref) }),
  });
  const timeseries = series.map(({ exemplars = [], metadata, ...rest }) => ({
    ...spell(rest),
    exemplars: exemplars.map(spell),
    metadata: metadata && { type: metadata.type, helpRef: ref(metadata.help), unitRef: ref(metadata.unit) },
  }));
  return encodeRequest(version, { symbols: [...symbols.keys()], timeseries });
}

/** Posts a list of series, or a request that is encoded already. */
export function remoteWrite(
  collector,
  version: 1 | 2,
  series,
  { dataid = 1001, headers = {}, path = '/api/v1/write' } = {},
) {
  return collector.fetch(path, {
    method: 'POST',
    dataid,
    headers: { 'content-type': WRITE_TYPES[version], 'content-encoding': 'snappy', ...headers },
    body: compressSync(Buffer.isBuffer(series) ? series : encodeWrite(version, series)),
  });
}

/** Pushes text or bytes as they are, or a list of families as protobuf. */
export function pushTo(collector, group: string, body, { headers = {}, ...init } = {}) {
  return collector.fetch(`/metrics/${group}`, {
    method: 'POST',
    headers: { ...(Array.isArray(body) && { 'content-type': DELIMITED }), ...headers },
    body: Array.isArray(body) ? encodeFamilies(body) : body,
    ...init,
  });
}

/** A comment and then `framed 4`, in a packed chunk and a plain one, as Go's snappy writer frames them. */
export const SNAPPY_STREAM = Buffer.from(
  'ff060000734e615070590011000073e50c9d670823202dfe01008a0100000a010d00007ca4872f6672616d656420340a',
  'hex',
);
