/** OTLP spans and log records in their JSON form, and ways to send them. */
import { EVENTS } from '../../collector/receivers/otlp/event-schema.ts';
import { protobufTypeOf } from '../../collector/wire/schema.ts';
import { attributes, T } from './otlp.ts';

export const SERVER = 2;
export const CLIENT = 3;
export const ERROR = 2;

const nanosOf = (ms: number) => String(BigInt(Math.floor(ms)) * 1_000_000n + BigInt(Math.round((ms % 1) * 1e6)));

/** A server span that ends at `endMs`. Give ids in hex. */
export function span(name: string, durationMs: number, { endMs = T, labels = {}, ...more } = {}) {
  const endTimeUnixNano = nanosOf(endMs);
  const startTimeUnixNano = String(BigInt(endTimeUnixNano) - BigInt(nanosOf(durationMs)));
  return { name, kind: SERVER, startTimeUnixNano, endTimeUnixNano, attributes: attributes(labels), ...more };
}

export function logRecord(body: string | object, { timeMs = T, labels = {}, ...more } = {}) {
  const value = typeof body === 'string' ? { stringValue: body } : body;
  return { timeUnixNano: nanosOf(timeMs), body: value, attributes: attributes(labels), ...more };
}

const resourceOf = ({ service = 'cart', resource = {} }) => ({
  attributes: attributes({ 'service.name': service, ...resource }),
});

export function spansRequest(spans: object[], options = {}) {
  return { resourceSpans: [{ resource: resourceOf(options), scopeSpans: [{ scope: { name: 'app' }, spans }] }] };
}

export function logsRequest(logRecords: object[], options = {}) {
  return { resourceLogs: [{ resource: resourceOf(options), scopeLogs: [{ scope: { name: 'app' }, logRecords }] }] };
}

const SpansRequest = protobufTypeOf(EVENTS, 'SpansRequest');
const LogsRequest = protobufTypeOf(EVENTS, 'LogsRequest');

/** Encodes either kind of request with protobufjs. */
export function eventsToProtobuf(request: object): Buffer {
  const type = 'resourceSpans' in request ? SpansRequest : LogsRequest;
  const withBytes = JSON.parse(JSON.stringify(request), (key, value) =>
    /(trace|span)Id$/i.test(key) ? Buffer.from(value, 'hex') : value,
  );
  return Buffer.from(type.encode(type.fromObject(withBytes)).finish());
}

/** Posts either kind of request as JSON. */
export function postEvents(collector, request: object, { dataid = 1001, headers = {} } = {}) {
  return collector.fetch('resourceSpans' in request ? '/v1/traces' : '/v1/logs', {
    method: 'POST',
    dataid,
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify(request),
  });
}
