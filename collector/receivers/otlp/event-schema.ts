/** The fields of OTLP's spans and log records that we read. https://opentelemetry.io/docs/specs/otlp/ */
import type { Schema } from '../../wire/schema.ts';
import { OTLP } from './schema.ts';

// Each list is indexed by OTLP's number.
export const SPAN_KINDS = ['unspecified', 'internal', 'server', 'client', 'producer', 'consumer'] as const;
export const STATUS_CODES = ['unset', 'ok', 'error'] as const;

/** Each severity takes four numbers, from 1 on. */
export const SEVERITIES = ['trace', 'debug', 'info', 'warn', 'error', 'fatal'] as const;
export const SEVERITY_STEPS = ['', '2', '3', '4'] as const;

const enumNames = (prefix: string, names: readonly string[]): string[] =>
  names.map((name) => `${prefix}_${name.toUpperCase()}`);

export const EVENTS = {
  enums: {
    ...OTLP.enums,
    SpanKind: enumNames('SPAN_KIND', SPAN_KINDS),
    StatusCode: enumNames('STATUS_CODE', STATUS_CODES),
    SeverityNumber: enumNames('SEVERITY_NUMBER', [
      'unspecified',
      ...SEVERITIES.flatMap((severity) => SEVERITY_STEPS.map((step) => severity + step)),
    ]),
  },
  messages: {
    ...OTLP.messages,

    SpansRequest: { resourceSpans: [1, 'ResourceSpans', 'repeated'] },
    ResourceSpans: { resource: [1, 'Resource'], scopeSpans: [2, 'ScopeSpans', 'repeated'] },
    ScopeSpans: { scope: [1, 'Scope'], spans: [2, 'Span', 'repeated'] },
    Span: {
      traceId: [1, 'bytes'],
      spanId: [2, 'bytes'],
      parentSpanId: [4, 'bytes'],
      name: [5, 'string'],
      kind: [6, 'SpanKind'],
      startTimeUnixNano: [7, 'fixed64'],
      endTimeUnixNano: [8, 'fixed64'],
      attributes: [9, 'KeyValue', 'repeated'],
      status: [15, 'SpanStatus'],
    },
    SpanStatus: { message: [2, 'string'], code: [3, 'StatusCode'] },

    LogsRequest: { resourceLogs: [1, 'ResourceLogs', 'repeated'] },
    ResourceLogs: { resource: [1, 'Resource'], scopeLogs: [2, 'ScopeLogs', 'repeated'] },
    ScopeLogs: { scope: [1, 'Scope'], logRecords: [2, 'LogRecord', 'repeated'] },
    LogRecord: {
      timeUnixNano: [1, 'fixed64'],
      severityNumber: [2, 'SeverityNumber'],
      severityText: [3, 'string'],
      body: [5, 'AnyValue'],
      attributes: [6, 'KeyValue', 'repeated'],
      traceId: [9, 'bytes'],
      spanId: [10, 'bytes'],
      observedTimeUnixNano: [11, 'fixed64'],
      eventName: [12, 'string'],
    },
  },
} as const satisfies Schema;
