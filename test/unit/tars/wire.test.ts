import * as fc from 'fast-check';
import { afterAll, describe, expect, it } from 'vitest';
import { Calls } from '../../../collector/receivers/tars/calls.ts';
import { bytes, frame, head, int, map, string, Type } from '../../../collector/receivers/tars/encoding.ts';
import { Frames } from '../../../collector/receivers/tars/frames.ts';
import { parseServerName } from '../../../collector/receivers/tars/names.ts';
import { Peer } from '../../../collector/receivers/tars/peer.ts';
import { PropertyClock } from '../../../collector/receivers/tars/property-clock.ts';
import { parseDecimal } from '../../../collector/receivers/tars/property-values.ts';
import { TarsReader } from '../../../collector/receivers/tars/reader.ts';
import { tarsSchema } from '../../../contract/tars-config.ts';
import { damaged } from '../../support/damage.ts';
import { openGateway } from '../../support/receiving.ts';
import { list, propertyCall, readAnswer, requestFrame, statCall, struct } from '../../support/tars.ts';

const { gateway, config, errors, times, close } = openGateway({
  tars: { aggregate_interval: '1s', is_derive_server_view: true },
});
afterAll(close);

const reader = new TarsReader();
const open = (...fields) => reader.open(Buffer.concat(fields), 32);

describe('the reader', () => {
  const field = fc.letrec((tie) => {
    const holding = (write) => fc.array(tie('any'), { maxLength: 3 }).map((items) => (tag) => write(tag, items));
    return {
      any: fc.oneof(
        { maxDepth: 4 },
        fc.maxSafeInteger().map((value) => (tag) => int(tag, value)),
        fc.string({ maxLength: 300, size: 'max' }).map((text) => (tag) => string(tag, text)),
        fc.uint8Array().map((content) => (tag) => bytes(tag, Buffer.from(content))),
        fc.constant((tag) => Buffer.concat([head(tag, Type.Float), Buffer.alloc(4, 0x0b)])),
        fc.constant((tag) => Buffer.concat([head(tag, Type.Double), Buffer.alloc(8, 0x0b)])),
        holding((tag, items) =>
          list(
            tag,
            items.map((item) => item(0)),
          ),
        ),
        holding((tag, items) =>
          map(
            tag,
            items.map((item) => [item(0), item(1)]),
          ),
        ),
        holding((tag, items) =>
          struct(
            tag,
            items.map((item, at) => item(10 * at)),
          ),
        ),
      ),
    };
  }).any;

  it('skips any field that it was not asked for', async () => {
    await fc.assert(
      fc.property(field, field, fc.maxSafeInteger(), fc.string({ unit: 'grapheme' }), (before, after, value, text) => {
        open(struct(0, [before(1), int(20, value), after(200)]), string(1, text)).enterStruct(0);
        expect([reader.int(2, -1), reader.int(20)]).toEqual([-1, value]);
        reader.leaveStruct();
        expect(reader.string(1)).toBe(text);
      }),
    );
  });

  it('takes bytes that are sent as a list', () => {
    expect([...open(list(7, [int(0, 0), int(0, -1), int(0, 5)])).buffer(7)]).toEqual([0, 255, 5]);
  });

  it.each([
    ['a string longer than the frame', '077fffffff', /cut short/],
    ['bytes longer than the frame', '0d00027fffffff', /count is more/],
    ['a list longer than the frame', '09027fffffff', /count is more/],
    ['a negative count', '0800ff', /count is more/],
    ['structs nested without end', '0a'.repeat(100_000), /max_nesting/],
    ['lists nested without end', '090001'.repeat(100_000), /max_nesting/],
    ['lists in place of their counts', '09'.repeat(100_000), /not an integer/],
  ])('refuses %s', (_name, hex, message) => {
    expect(() => open(Buffer.from(hex, 'hex')).int(1)).toThrow(message);
  });
});

it('cuts the same frames from a stream however it is chunked, and however many wait', async () => {
  const payloads = fc.array(fc.uint8Array({ maxLength: 40 }), { minLength: 1 });
  await fc.assert(
    fc.property(payloads, fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1 }), (contents, sizes) => {
      const sent = contents.map((content) => frame([Buffer.from(content)]));
      const stream = Buffer.concat(sent);
      const frames = new Frames(gateway.inflight);
      const received = [];
      for (let at = 0, turn = 0; at < stream.length; turn++) {
        frames.push(stream.subarray(at, (at += sizes[turn % sizes.length])));
        if (turn % 2 === 0 && frames.hasWhole()) received.push(frames.take());
        frames.hold('');
      }
      while (frames.hasWhole()) received.push(frames.take());
      expect([received, frames.release().length]).toEqual([sent, 0]);
    }),
  );
});

describe('calls', () => {
  const stat = statCall([
    {
      calleeIp: '10.0.0.2',
      success: 2,
      buckets: [
        [100, 1],
        [5, 1],
      ],
    },
    { timeout: 1 },
  ]);
  const property = propertyCall([{ name: 'a.b', values: { Sum: 1.5, Distr: '10|1,5|2', P99: 3 } }]);

  it('take or refuse any damaged frame, and never fail inside', async () => {
    const calls = new Calls(gateway, () => config.tars);
    const sample = (inputs) => fc.sample(damaged(inputs), { numRuns: 5000 });
    const frames = await sample([requestFrame(stat), requestFrame(property)]);
    for (const call of [stat, property]) {
      for (const args of await sample([call.args])) frames.push(requestFrame({ ...call, args }));
    }
    const answering = frames.map((framed) => calls.run(framed, new Peer('127.0.0.1')));
    await calls.drain();
    const answers = await Promise.all(answering);
    expect(errors).toEqual([]);
    expect(new Set(answers.slice(5000).map((answer) => readAnswer(answer).result))).toEqual(new Set([0, -1]));
  });

  it('are spooled early, each window at a time of its own, once the windows hold too much', async () => {
    const calls = new Calls(gateway, () => config.tars);
    const large = requestFrame(statCall(Array.from({ length: 6000 }, (_, code) => ({ code, success: 1 }))));
    times.length = 0;
    const answering = Array.from({ length: 3 }, () => calls.run(large, new Peer('')));
    expect(times).toHaveLength(2);
    await Promise.all([calls.drain(), ...answering]);
    expect(new Set(times).size).toBe(3);
  });
});

it.each([
  ['A.B.sz1@1.2', { service: 'A.B', set: 'sz1', version: '1.2' }],
  ['A.B.sz.a.1', { service: 'A.B', set: 'sz.a.1', version: '' }],
  ['A@x@1.2.3', { service: 'A@x', set: '', version: '1.2.3' }],
  ['X-BK-TOKEN:t.o.k@n:A.B:C', { token: 't.o.k@n', service: 'A.B:C', set: '', version: '' }],
  ['X-BK-TOKEN:no.name', { token: 'no.name', service: '', set: '', version: '' }],
  ['X-BK-TOKEN::A.B', { service: 'A.B', set: '', version: '' }],
])('parses the name %s', (text, expected) => expect(parseServerName(text)).toEqual(expected));

it('reads a decimal exactly as Number does, and nothing else', async () => {
  const parse = (text) => parseDecimal(Buffer.from(`9${text}9`), 1, text.length + 1);
  const texts = fc.oneof(
    fc.stringMatching(/^-?\d{1,12}(\.\d{0,9})?$/),
    fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
  );
  await fc.assert(
    fc.property(texts, (text) => Object.is(parse(text), Number(text))),
    { numRuns: 3000 },
  );
  expect(
    ['', ' ', '.', '0x20', '1.2.3', '1e999', 'Infinity', '1,5'].filter((text) => !Number.isNaN(parse(text))),
  ).toEqual([]);
});

it('gives a property rising times, even when the clock steps back, and refuses to run far ahead', () => {
  const clock = new PropertyClock();
  const at = (nowMs, series) => (clock.advanceTo(nowMs), clock.timeFor(series));
  expect([at(50, 1), at(50, 1), at(50, 2), at(51, 1), at(20, 1), at(60, 1)]).toEqual([50, 51, 50, 52, 53, 60]);
  expect(() => Array.from({ length: 10_001 }, () => at(60, 1))).toThrow(/1000 times a second/);
});

it.each([
  [{ aggregate_interval: '1001ms' }, /at most 1s/],
  [{ disable_aggregate: true, is_drop_original: true }, /would discard/],
  [{ tag_ignores: [{ scope_name: 'client_metrics', tags: ['calle_ip'] }] }, /callee_ip/],
])('refuses the config %j', (tars, message) => expect(() => tarsSchema.parse(tars)).toThrow(message));
