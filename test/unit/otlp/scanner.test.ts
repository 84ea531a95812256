import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { OTLP } from '../../../collector/receivers/otlp/schema.ts';
import { ProtoReader, Wire } from '../../../collector/wire/proto-reader.ts';
import { ProtoWriter } from '../../../collector/wire/proto-writer.ts';
import { RequestError } from '../../../collector/wire/request-error.ts';
import { convertOtlp } from '../../support/convert.ts';
import { toProtobuf } from '../../support/otlp.ts';
import { STALE_BITS } from '../../support/remote-write.ts';
import { metricsRequests } from './arbitraries.ts';
import { expectedSamples } from './reference.ts';

/** Samples in a fixed order, since the order of different series is free. */
function comparable(samples, { withStart = false } = {}) {
  const line = ({ series, value, bits, timeMs, startMs }) =>
    `${series} ${bits === STALE_BITS ? 'stale' : value} @${timeMs} ${withStart ? startMs : ''}`;
  return samples.map(line).sort();
}

/** The same message with its fields in descending order, and unknown fields of each wire type among them. */
function rearranged(message: Buffer, type: string): Buffer {
  const reader = new ProtoReader().open(message);
  const fields = [];
  while (reader.pos < message.length) {
    const start = reader.pos;
    const tag = reader.varint(message.length);
    const inner = Object.values(OTLP.messages[type]).find(([id]) => id === tag >> 3)[1];
    const out = new ProtoWriter();
    if (inner in OTLP.messages) {
      const content = rearranged(message.subarray(reader.delimited(message.length), reader.pos), inner);
      out.varintField(tag, content.length);
      fields.push({ tag, bytes: [out.written, content] });
    } else {
      reader.skip(tag, message.length);
      fields.push({ tag, bytes: [message.subarray(start, reader.pos)] });
    }
  }
  const unknown = new ProtoWriter();
  unknown.varintField((100 << 3) | Wire.Varint, 2 ** 40);
  unknown.doubleField((101 << 3) | Wire.Fixed64, 1);
  unknown.stringField((102 << 3) | Wire.Delimited, 'later');
  return Buffer.concat(fields.sort((a, b) => b.tag - a.tag).flatMap(({ bytes }) => [...bytes, unknown.written]));
}

describe('the OTLP scanner', () => {
  for (const version of [1, 2]) {
    it(`gives what plain rules give over protobufjs, through remote write ${version}`, async () => {
      const property = fc.property(metricsRequests, (request) => {
        const body = toProtobuf(request);
        const { samples, rejected } = convertOtlp(body, { version });
        expect(rejected).toEqual([]);
        const options = { withStart: version === 2 };
        expect(comparable(samples, options)).toEqual(comparable(expectedSamples(body), options));
      });
      await fc.assert(property, { numRuns: 300 });
    });
  }

  it('sends each series oldest first', async () => {
    const property = fc.property(metricsRequests, (request) => {
      for (const own of Map.groupBy(convertOtlp(toProtobuf(request)).samples, ({ series }) => series).values()) {
        const times = own.map(({ timeMs }) => timeMs);
        expect(times).toEqual(times.toSorted((a, b) => a - b));
      }
    });
    await fc.assert(property);
  });

  it('reads JSON, however it is laid out, as it reads protobuf', async () => {
    const bareNumbers = (json) => json.replace(/("(?:asInt|intValue|\w+UnixNano)": ?)"(-?\d+)"/g, '$1$2');
    const snakeCase = (json) =>
      json.replace(/"(resourceMetrics|dataPoints|timeUnixNano)"/g, (key) => key.replace(/[A-Z]/g, '_$&').toLowerCase());
    const property = fc.property(metricsRequests, (request) => {
      const expected = comparable(convertOtlp(toProtobuf(request)).samples);
      const pretty = `\uFEFF${JSON.stringify(request, (_, value) => value ?? null, '\t').replaceAll('\n', '\r\n')}\r\n`;
      for (const json of [JSON.stringify(request), bareNumbers(pretty), snakeCase(JSON.stringify(request))]) {
        expect(comparable(convertOtlp(json).samples)).toEqual(expected);
      }
    });
    await fc.assert(property, { numRuns: 200 });
  });

  it('takes fields in any order, and passes over unknown ones', async () => {
    const property = fc.property(metricsRequests, (request) => {
      const body = toProtobuf(request);
      expect(comparable(convertOtlp(rearranged(body, 'MetricsRequest')).samples)).toEqual(
        comparable(expectedSamples(body)),
      );
    });
    await fc.assert(property, { numRuns: 50 });
  });

  for (const [form, encode] of Object.entries({
    protobuf: toProtobuf,
    JSON: (request) => Buffer.from(JSON.stringify(request)),
  })) {
    it(`refuses damaged ${form} or makes a valid request of it, and nothing else`, async () => {
      const outcomes = new Set();
      const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 3 });
      const property = fc.property(metricsRequests, fc.array(damage, { minLength: 10 }), (request, damages) => {
        for (const edits of damages) {
          const body = encode(request);
          for (const [at, byte] of edits) body[at % body.length] = byte;
          try {
            convertOtlp(form === 'JSON' ? body.toString() : body);
            outcomes.add('read');
          } catch (error) {
            if (!(error instanceof RequestError)) throw error;
            outcomes.add(error.statusCode);
          }
        }
      });
      await fc.assert(property, { numRuns: 150 });
      expect(outcomes).toEqual(new Set(['read', 400]));
    });
  }
});
