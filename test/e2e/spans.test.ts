import { Metadata } from '@grpc/grpc-js';
import { SpanKind, SpanStatusCode } from '@opentelemetry/api';
import { OTLPLogExporter as GrpcLogs } from '@opentelemetry/exporter-logs-otlp-grpc';
import { OTLPLogExporter as JsonLogs } from '@opentelemetry/exporter-logs-otlp-http';
import { OTLPLogExporter as ProtoLogs } from '@opentelemetry/exporter-logs-otlp-proto';
import { OTLPTraceExporter as GrpcSpans } from '@opentelemetry/exporter-trace-otlp-grpc';
import { OTLPTraceExporter as JsonSpans } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtoSpans } from '@opentelemetry/exporter-trace-otlp-proto';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { BatchLogRecordProcessor, LoggerProvider } from '@opentelemetry/sdk-logs';
import { BatchSpanProcessor, TracerProvider } from '@opentelemetry/sdk-trace';
import { beforeAll, describe, expect, it } from 'vitest';
import { tokenDigest } from '../../contract/tokens.ts';
import { Collector, tenant, tokenOf } from '../support/collector.ts';
import { logRecord, logsRequest, postEvents, span, spansRequest } from '../support/events.ts';
import { eventually } from '../support/eventually.ts';
import { gauge, pushMetrics } from '../support/otlp.ts';
import { expectPoints, MINUTE, QUICK, rule, YESTERDAY } from '../support/rollups.ts';
import { Sink } from '../support/sink.ts';

const START = YESTERDAY;
const READ_TOKEN = 'token-that-only-reads';
const served = { source: 'spans', match: { labels: { span_kind: 'server' } }, by: ['service_name'] };
const config = {
  tenants: [
    tenant(1001, { read_token_sha256: [tokenDigest(READ_TOKEN)] }),
    tenant(1002),
    tenant(1003, { suspend: true }),
    tenant(1004, { limits: { samples_per_second: 1 } }),
  ],
  rollups: [
    rule('calls', { ...served, function: 'cpm' }),
    rule('latency', { ...served, function: 'percentile', step: 10 }),
    rule('apdex', { ...served, function: 'apdex' }),
    rule('failed', { ...served, function: 'percent', numerator: { labels: { status_code: 'error' } } }),
    rule('slowest', { source: 'spans', match: { name: 'SELECT*' }, by: ['service_name'], function: 'top', size: 2 }),
    rule('errors', { source: 'logs', match: { labels: { severity: 'error' } }, function: 'records' }),
    rule('lines', { source: 'logs', by: ['service_name'] }),
    rule('limited', { dataid: 1004, source: 'spans' }),
  ],
};
let collector: Collector;
let sink: Sink;

beforeAll(async () => {
  sink = await Sink.start();
  collector = await Collector.start({ ...config, stream: QUICK, remote_write: [sink.backend()] });
});

const read = async (path: string) => (await collector.fetch(`/api/v1/rollups/${path}&from=${START}`)).json();

describe.each([
  ['protobuf', ProtoSpans, ProtoLogs],
  ['json', JsonSpans, JsonLogs],
  ['grpc', GrpcSpans, GrpcLogs],
])('the OpenTelemetry SDK over %s', (service, SpanExporter, LogExporter) => {
  const resource = resourceFromAttributes({ 'service.name': service });
  const label = `service_name=${service}`;
  function settingsFor(path: string) {
    const authorization = `Bearer ${tokenOf(1001)}`;
    if (service !== 'grpc') return { url: collector.url + path, headers: { authorization }, compression: 'gzip' };
    const metadata = new Metadata();
    metadata.set('authorization', authorization);
    return { url: `http://${collector.listen.grpc}`, metadata, channelOptions: { 'grpc.enable_http_proxy': 0 } };
  }

  it('gives the call rate, percentiles, Apdex, error ratio and slowest statements of its spans', async () => {
    const exporter = new SpanExporter(settingsFor('/v1/traces'));
    const provider = new TracerProvider({ resource, spanProcessors: [new BatchSpanProcessor({ exporter })] });
    function call(
      name: string,
      kind: SpanKind,
      endMs: number,
      durationMs: number,
      attributes = {},
      code = SpanStatusCode.UNSET,
    ) {
      const started = provider
        .getTracer('app')
        .startSpan(name, { kind, attributes, startTime: new Date(endMs - durationMs) });
      started.setStatus({ code }).end(new Date(endMs));
      return started.spanContext().traceId;
    }
    for (const ms of [5, 12, 19, 25, 38, 41, 57, 99, 250, 1234]) call('GET /cart', SpanKind.SERVER, START + 1000, ms);
    // These begin in the first minute, and count in the one where they end.
    for (const ms of [100, 300, 500, 501, 2000, 2001]) call('POST /pay', SpanKind.SERVER, START + MINUTE, ms);
    call('POST /pay', SpanKind.SERVER, START + MINUTE, 50, {}, SpanStatusCode.ERROR);
    const traces = [900, 100, 200, 500].map((ms) =>
      call('SELECT cart', SpanKind.CLIENT, START + 2000, ms, { 'db.query.text': `select ${ms}` }),
    );
    await provider.shutdown();

    const expectMinutes = (name: string, values: number[], query = {}) =>
      expectPoints(
        collector,
        name,
        values.map((value, minute) => [START + minute * MINUTE, value]),
        { label, ...query },
      );
    await expectMinutes('calls', [10, 7]);
    await expectMinutes('calls', [17 / 60], { step: 'hour' });
    await expectMinutes('apdex', [9.5 / 10, 4 / 7]);
    await expectMinutes('failed', [0, 1 / 7]);
    await expectMinutes('latency', [30, 500], { value: 'p50' });
    await expectMinutes('latency', [90, 500], { value: 'p75' });
    await expectMinutes('latency', [250, 2000], { value: 'p90' });
    await expectMinutes('latency', [1230, 2000], { value: 'p99' });
    expect((await read(`slowest/top?label=${label}`)).groups[0].records).toMatchObject([
      { value: 900, trace_id: traces[0], labels: { db_query_text: 'select 900' } },
      { value: 500, trace_id: traces[3], labels: { db_query_text: 'select 500' } },
    ]);
  });

  it('has its logs counted, and its errors kept', async () => {
    const exporter = new LogExporter(settingsFor('/v1/logs'));
    const provider = new LoggerProvider({ resource, processors: [new BatchLogRecordProcessor({ exporter })] });
    const timestamp = new Date(START + 5);
    provider.getLogger('app').emit({ timestamp, severityNumber: 9, body: 'paid' });
    provider.getLogger('app').emit({ timestamp, severityNumber: 17, body: { card: 'visa' }, attributes: { tries: 3 } });
    await provider.shutdown();

    await expectPoints(collector, 'lines', [[START, 2]], { label });
    expect((await read(`errors/records?label=${label}`)).records).toMatchObject([
      { time: START + 5, body: '{"card":"visa"}', labels: { severity: 'error', tries: '3' } },
    ]);
  });
});

describe('spans and logs', () => {
  const spans = (count: number, service = 'cart') =>
    spansRequest(Array(count).fill(span('GET /', 1, { endMs: START + 1 })), { service });

  it('are not kept for a DataID with no rule that reads them, and the sender is told', async () => {
    const answers = [spans(3), logsRequest([logRecord('a')])].map((request) =>
      postEvents(collector, request, { dataid: 1002 }),
    );
    expect(await Promise.all(answers.map(async (answer) => (await answer).json()))).toEqual([
      {
        partialSuccess: {
          rejectedSpans: '3',
          errorMessage: expect.stringContaining('no roll-up rule of DataID 1002 reads spans'),
        },
      },
      { partialSuccess: { rejectedLogRecords: '1', errorMessage: expect.stringContaining('reads logs') } },
    ]);
    expect(await collector.metric('metricmeta_rejected_events_total', { dataid: 1002, reason: 'no_rule' })).toBe(4);
    expect(await collector.metric('metricmeta_accepted_events_total', { dataid: 1002 })).toBe(0);
  });

  it('need a token that may write, a DataID that is not suspended, and room in its rate', async () => {
    const status = async (options) => (await postEvents(collector, spans(1000), options)).status;
    expect(await status({ dataid: 7 })).toBe(401);
    expect(await status({ headers: { authorization: `Bearer ${READ_TOKEN}` } })).toBe(403);
    expect(await status({ dataid: 1003 })).toBe(403);
    expect([await status({ dataid: 1004 }), await status({ dataid: 1004 })]).toEqual([200, 429]);
    expect(await collector.metric('metricmeta_rejected_events_total', { reason: 'rate_limit' })).toBe(1000);
  });

  it('never reach a backend, or its account of samples', async () => {
    await postEvents(collector, spans(5));
    await pushMetrics(collector, [gauge('up', 1)]);
    await postEvents(collector, spans(5));
    await sink.received(1);
    await eventually(async () => expect(await collector.metric('metricmeta_queued_samples')).toBe(0));
    expect(sink.samples.map(({ name }) => name)).toEqual(['up']);
    expect(await collector.metric('metricmeta_dropped_samples_total')).toBe(0);
  });

  it('are counted once if the collector is killed after answering', async () => {
    await collector.reconfigure({ ...config, stream: { ...QUICK, persist_interval: '1h' } });
    expect((await postEvents(collector, spans(4, 'killed'))).status).toBe(200);
    await collector.stop('SIGKILL');
    collector.writeConfig({ ...config, stream: QUICK });
    await collector.restart();
    await expectPoints(collector, 'calls', [[START, 4]], { label: 'service_name=killed' });
  });
});
