import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { Registry } from 'prom-client';
import { describe, it } from 'vitest';
import { decodeEvents, eventOf, isFailure } from '../../../collector/batch/events.ts';
import { Ingest } from '../../../collector/ingest/ingest.ts';
import { JsonTranscoder } from '../../../collector/receivers/otlp/json.ts';
import { exportSignal } from '../../../collector/receivers/otlp/service.ts';
import { otlpSignals } from '../../../collector/receivers/otlp/signals.ts';
import { Tenants } from '../../../collector/tenants/tenants.ts';
import { RequestError } from '../../../collector/wire/request-error.ts';
import { configSchema } from '../../../contract/config.ts';
import { effectiveSettings } from '../../../contract/settings.ts';
import { tenant, tokenOf } from '../../support/collector.ts';
import { CLIENT, ERROR, eventsToProtobuf, logRecord, logsRequest, span, spansRequest } from '../../support/events.ts';
import { T } from '../../support/otlp.ts';

const TOKEN = tokenOf(1001);
const TRACE = '0af7651916cd43dd8448eb211c80319c';
const SHARED = { dataid: '1001', instance: '10.0.0.1', scope_name: 'app', service_name: 'cart' };

const config = configSchema.parse({ tenants: [tenant(1001)], limits: { max_label_value_bytes: 100, max_labels: 20 } });
const tenants = new Tenants();
tenants.prepare(config, effectiveSettings(config))();
let payload: Buffer | undefined;
const spool = { append: (_, record) => (payload = Buffer.from(new Uint8Array(record.payload).buffer)), settled() {} };
const ingest = new Ingest({ spool, registry: new Registry(), limits: () => config.limits });
ingest.events.isWanted = () => true;
const [, spans, logs] = otlpSignals({ ingest });

async function scan(signal, body: Buffer, toProtobuf?) {
  payload = undefined;
  const call = { token: TOKEN, address: '10.0.0.1', body: async () => body };
  const partial = await exportSignal(call, signal, { tenants, ingest }, toProtobuf);
  const events = payload && decodeEvents(payload);
  const kept = Array.from(events?.batch.pointSet ?? [], (_, point) => ({
    ...eventOf(events, point),
    isFailure: isFailure(events, point),
  }));
  return { partial, kept };
}

const scanJson = (signal, text: string) =>
  scan(signal, Buffer.from(text), (body) => new JsonTranscoder(signal.schema).transcode(body, signal.messageName, 32));

/** Sends a request in both encodings, which must agree. */
async function send(request) {
  const signal = request.resourceSpans ? spans : logs;
  const asJson = await scanJson(signal, JSON.stringify(request));
  assert.deepEqual(await scan(signal, eventsToProtobuf(request)), asJson);
  return asJson;
}

const keptSpan = async (...args) => (await send(spansRequest([span(...args)]))).kept[0];
const keptLog = async (...args) => (await send(logsRequest([logRecord(...args)]))).kept[0];

describe('a span', () => {
  it('is its duration at its end, with its fields as labels', async () => {
    const ids = { traceId: TRACE, spanId: 'b7ad6b7169203331', parentSpanId: '00f067aa0ba902b7' };
    const labels = { 'db.query.text': 'select 1', 'server.port': { intValue: 5432 } };
    assert.deepEqual(
      await keptSpan('SELECT cart', 12.000345, {
        ...ids,
        labels,
        kind: CLIENT,
        status: { code: ERROR, message: 'no' },
      }),
      {
        name: 'SELECT cart',
        timeMs: T,
        value: 12.000345,
        labels: {
          ...SHARED,
          db_query_text: 'select 1',
          server_port: '5432',
          span_kind: 'client',
          span_name: 'SELECT cart',
          status_code: 'error',
        },
        ...ids,
        text: 'no',
        isFailure: true,
      },
    );
  });

  it('may name its enums, and leave out its kind, name and ids', async () => {
    const named = await keptSpan('a', 1, { kind: 'SPAN_KIND_CONSUMER', status: { code: 'STATUS_CODE_OK' } });
    assert.deepEqual([named.labels.span_kind, named.labels.status_code], ['consumer', 'ok']);
    const { name, labels, traceId, spanId } = await keptSpan('', 1, { kind: 0, spanId: 'abcd' });
    assert.deepEqual([name, traceId, spanId], ['span', '', '']);
    assert.deepEqual(labels, { ...SHARED, span_kind: 'internal', status_code: 'unset' });
  });

  it('keeps its own fields and its DataID against attributes of the same names', async () => {
    const { labels } = await keptSpan('a', 1, { labels: { 'status.code': '200', span_name: 'b', dataid: '7' } });
    assert.deepEqual(labels, { ...SHARED, span_kind: 'server', span_name: 'a', status_code: 'unset' });
  });

  it('has the parts of its status merged', async () => {
    const text = JSON.stringify(spansRequest([span('a', 1, { status: { message: 'no' } })]));
    const { kept } = await scanJson(spans, text.replace('"status":', `$&{"code":${ERROR}},$&`));
    assert.deepEqual([kept[0].labels.status_code, kept[0].text], ['error', 'no']);
  });

  it('lasts 0 ms if it ends before it starts', async () => {
    assert.equal((await keptSpan('a', 0, { startTimeUnixNano: `${T + 5}000000` })).value, 0);
  });

  it('has long text cut at a whole character, and is not refused for it', async () => {
    const long = `a${'é'.repeat(500)}`;
    const kept = await keptSpan(long, 1, { labels: { stack: long, '...': 'nameless' }, status: { message: long } });
    assert.deepEqual([kept.name, kept.labels.stack, kept.text], Array(3).fill(`a${'é'.repeat(49)}`));
  });

  it('is refused alone, with the cause, when it has no time or too many labels', async () => {
    const labels = Object.fromEntries(Array.from({ length: 30 }, (_, index) => [`k${index}`, 'v']));
    const { partial, kept } = await send(
      spansRequest([{ name: 'untimed' }, span('wide', 1, { labels }), span('good', 1, { traceId: TRACE })]),
    );
    assert.deepEqual(partial, {
      rejected: 2,
      errorMessage: 'a span lacks its start or end time; a series has over 20 labels (limits.max_labels)',
    });
    assert.deepEqual(
      kept.map(({ name, traceId }) => [name, traceId]),
      [['good', TRACE]],
    );
  });

  it('keeps its name, duration and attributes among any others', async () => {
    const text = fc.string({ unit: 'grapheme', minLength: 1, maxLength: 4 }).filter((s) => Buffer.byteLength(s) <= 100);
    const one = fc.record({
      name: fc.oneof(text, fc.constant('GET /')),
      micros: fc.nat(),
      labels: fc.dictionary(fc.constantFrom('a', 'b', 'zz', '__proto__'), text, { noNullPrototype: true }),
    });
    await fc.assert(
      fc.asyncProperty(fc.array(one), async (sent) => {
        const { kept } = await send(spansRequest(sent.map((s) => span(s.name, s.micros / 1000, { labels: s.labels }))));
        assert.deepEqual(
          kept.map(({ name, value, labels }) => ({ name, value, labels })),
          sent.map(({ name, micros, labels }) => ({
            name,
            value: micros / 1000,
            labels: { ...SHARED, ...labels, span_name: name, span_kind: 'server', status_code: 'unset' },
          })),
        );
      }),
    );
  });
});

describe('a log record', () => {
  it('is 1 at its time, with its body and severity', async () => {
    const more = { severityNumber: 18, traceId: TRACE, eventName: 'payment.failed', labels: { card: 'visa' } };
    assert.deepEqual(await keptLog('declined', more), {
      name: 'payment.failed',
      timeMs: T,
      value: 1,
      labels: { ...SHARED, card: 'visa', event_name: 'payment.failed', severity: 'error' },
      traceId: TRACE,
      spanId: '',
      parentSpanId: '',
      text: 'declined',
      isFailure: true,
    });
  });

  it.each([
    [{ severityNumber: 1 }, 'trace'],
    [{ severityNumber: 16, severityText: 'ERROR' }, 'warn'],
    [{ severityNumber: 'SEVERITY_NUMBER_FATAL4' }, 'fatal'],
    [{ severityText: 'WARNING' }, 'warn'],
    [{ severityNumber: 99, severityText: ' Critical' }, 'fatal'],
    [{ severityText: 'loud' }, undefined],
  ])('with %j has severity %s', async (fields, severity) => {
    const { labels, isFailure } = await keptLog('x', fields);
    assert.deepEqual([labels.severity, isFailure], [severity, severity === 'fatal']);
  });

  // In JSON only, since protobufjs leaves out a number that its enum lacks.
  it.each([
    [25, '', 'fatal'],
    [25, 'ERROR+8', 'fatal'],
    [30, 'info', 'info'],
    [-3, 'DEBUG-8', undefined],
  ])('with %i, off the scale, and %j has severity %s', async (severityNumber, severityText, severity) => {
    const request = logsRequest([logRecord('x', { severityNumber, severityText })]);
    const [{ labels, isFailure }] = (await scanJson(logs, JSON.stringify(request))).kept;
    assert.deepEqual([labels.severity, isFailure], [severity, severity === 'fatal']);
  });

  it('without a time takes the time when it was observed', async () => {
    assert.equal((await keptLog('x', { timeMs: 0, observedTimeUnixNano: `${T - 7}000000` })).timeMs, T - 7);
  });

  it.each([
    [TRACE.toUpperCase(), TRACE],
    [Buffer.from(TRACE, 'hex').toString('base64'), TRACE],
    ['0af76519-16cd-43dd-8448-eb211c80319c', ''],
    [`${TRACE}0`, ''],
    [`${TRACE}-1`, ''],
    ['0', ''],
    ['not set=', ''],
  ])('in JSON with the trace id %j is kept, with %j', async (traceId, expected) => {
    const { kept } = await scanJson(logs, JSON.stringify(logsRequest([logRecord('x', { traceId })])));
    assert.deepEqual([kept[0].traceId, kept[0].text], [expected, 'x']);
  });

  it('leaves out attributes that refer to a string table, which only profiles have', async () => {
    const attributes = [
      { keyStrindex: 1, value: { stringValue: 'a' } },
      { key: 'b', value: { stringValueStrindex: 2 } },
    ];
    assert.deepEqual((await keptLog('x', { attributes })).labels, SHARED);
  });

  it('has a structured body as JSON', async () => {
    const body = { kvlistValue: { values: [{ key: 'items', value: { arrayValue: { values: [{ intValue: 2 }] } } }] } };
    assert.equal((await keptLog(body)).text, '{"items":[2]}');
  });
});

describe('what reaches the spool', () => {
  it('holds no token and no command line', async () => {
    const secrets = { 'process.command_line': 'app --password hunter2', 'bk.data.token': TOKEN };
    const labels = { ...secrets, 'url.full': `https://x/?t=${TOKEN}&u=${TOKEN}` };
    const requests = [
      spansRequest([span(`GET /${TOKEN}`, 1, { labels, status: { message: `bad ${TOKEN}` } })], { resource: secrets }),
      logsRequest([logRecord(`Authorization: Bearer ${TOKEN}`, { labels })], { resource: secrets }),
    ];
    for (const request of requests) {
      const { kept } = await send(request);
      assert.match(kept[0].labels.url_full, /^https:\/\/x\/\?t=\*+&u=\*+$/);
      assert.ok(!payload.includes(TOKEN) && !payload.includes('hunter2'));
    }
  });

  it('holds no part of a token that a name or body is cut in', async () => {
    const text = `${'x'.repeat(85)}${TOKEN}`;
    const { name, labels, text: message } = await keptSpan(text, 1, { status: { message: text } });
    const bodies = [await keptLog(text), await keptLog({ arrayValue: { values: [{ stringValue: text }] } })];
    for (const kept of [name, labels.span_name, message, ...bodies.map((log) => log.text)]) {
      assert.match(kept, /x\*+$/);
    }
  });

  it("has any attribute cut, a resource's and joined ones too, with no part of a token", async () => {
    const long = `${'x'.repeat(85)}${TOKEN}`;
    const labels = { url: long, 'a.b': 'y'.repeat(60), a_b: 'z'.repeat(60) };
    const { partial, kept } = await send(
      spansRequest([span('GET', 1, { labels })], { resource: { origin: long, '%': 'v' } }),
    );
    assert.equal(partial, undefined);
    const masked = 'x'.repeat(85).padEnd(100, '*');
    const { url, origin, a_b } = kept[0].labels;
    assert.deepEqual([url, origin, a_b], [masked, masked, `${'y'.repeat(60)};${'z'.repeat(39)}`]);
  });

  it('is readable, or the request refused as malformed, however the bytes are damaged', async () => {
    const more = { traceId: TRACE, labels: { a: 'b', n: { intValue: 3 } } };
    const bodies = [
      [spans, eventsToProtobuf(spansRequest([span('a', 1, { ...more, status: { code: ERROR, message: 'm' } })]))],
      [logs, eventsToProtobuf(logsRequest([logRecord('a', { ...more, severityText: 'info' })]))],
    ];
    await fc.assert(
      fc.asyncProperty(fc.constantFrom(...bodies), fc.nat(), fc.nat(255), async ([signal, body], at, byte) => {
        const damaged = Buffer.from(body);
        damaged[at % body.length] = byte;
        await scan(signal, damaged).catch((error) => assert.ok(error instanceof RequestError, error));
      }),
      { numRuns: 1000 },
    );
  });
});
