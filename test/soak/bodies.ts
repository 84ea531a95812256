/** Bodies that make the most work of their size, for each protocol. Each takes the size that it may fill. */
import { gzipSync, zstdCompressSync } from 'node:zlib';
import { compressSync } from 'snappy';
import { head, int, string, Type } from '../../collector/receivers/tars/encoding.ts';
import { OTP_PATH } from '../support/otp.ts';
import { DELIMITED, WRITE_TYPES } from '../support/senders.ts';
import { callTars, list, PROPERTY, STAT, struct } from '../support/tars.ts';

const MAX_TARS_FRAME_BYTES = 10 * 2 ** 20;
/** Room for what wraps the repeated part. */
const WRAPPING_BYTES = 8192;
const COUNTER = '#####';

const join = (...parts) => Buffer.concat(parts.map((part) => (Buffer.isBuffer(part) ? part : Buffer.from(part))));
const varint = (value: number) => (value < 128 ? [value] : [(value & 127) | 128, ...varint(value >>> 7)]);
const double = (number: number) => join([(number << 3) | 1], Buffer.from(Float64Array.of(1).buffer));
const pair = (number: number, name: string, value) => field(number, field(1, name), field(2, value));
const attribute = (number: number, name: string, value: string) => pair(number, name, field(1, value));

function field(number: number, ...parts) {
  const content = join(...parts);
  return join(varint((number << 3) | 2), varint(content.length), content);
}

/** As many copies of `item` as fit, each with its own five letters in place of `COUNTER`. */
function fill(bytes: number, ...parts) {
  const item = join(...parts);
  const filled = Buffer.alloc(Math.floor((bytes - WRAPPING_BYTES) / item.length) * item.length, item);
  const offset = item.indexOf(COUNTER);
  for (let index = 0; offset >= 0 && index * item.length < filled.length; index++) {
    for (let digit = 0, left = index; digit < COUNTER.length; digit++, left = Math.floor(left / 26)) {
      filled[index * item.length + offset + digit] = 0x61 + (left % 26);
    }
  }
  return filled;
}

const posting =
  (path: string, type: string, encoding = 'identity', pack = (body) => body) =>
  (...parts) => ({ path, headers: { 'content-type': type, 'content-encoding': encoding }, body: pack(join(...parts)) });

const otlp = posting('/v1/metrics', 'application/x-protobuf');
const json = posting('/v1/metrics', 'application/json');
const text = posting('/metrics/job/big', 'text/plain');
const families = posting('/metrics/job/big', DELIMITED);
const write = (version: 1 | 2) => posting('/api/v1/write', WRITE_TYPES[version], 'snappy', compressSync);
const otp = posting(OTP_PATH, 'application/x-protobuf', 'snappy', compressSync);

const metrics = (...parts) => otlp(field(1, field(2, ...parts)));
const metric = (kind: number, ...points) => field(2, field(1, 'm'), field(kind, ...points));
const jsonMetrics = (items) => json('{"resourceMetrics":[{"scopeMetrics":[{"metrics":[', items, '{}]}]}]}');
const delimited = (...parts) => families(field(1, ...parts).subarray(1));
const timeAt = (ms: number) => join([0x19], Buffer.from(BigUint64Array.of(BigInt(ms) * 1_000_000n).buffer));
const numbered = (count: number, make) => join(...Array.from({ length: count }, (_, index) => make(index)));
const manyLabels = numbered(250, (index) => attribute(1, `label_${index}`, 'v'));

function nested(depth: number) {
  const prefixes = [];
  for (let level = 0, length = 0; level < 2 * depth; level++) {
    prefixes.push([level % 2 === 0 ? 0x0a : 0x2a, ...varint(length)]);
    length += prefixes.at(-1).length;
  }
  return Buffer.from(prefixes.reverse().flat());
}

function tars(servant: string, method: string, bytes: number, entry: Buffer, ...rest) {
  const entries = fill(Math.min(bytes, MAX_TARS_FRAME_BYTES), entry);
  return {
    call: { servant, method, args: join(head(1, Type.Map), int(0, entries.length / entry.length), entries, ...rest) },
  };
}

const statEntry = join(
  struct(0, [...['a.b', 'a.c', COUNTER, '1', '2'].map((name, tag) => string(tag, name)), int(5, 0), int(6, 0)]),
  struct(1, [int(0, 1), int(1, 1), int(2, 1), head(3, Type.Map), int(0, 0), int(4, 1), int(5, 0), int(6, 0)]),
);
const propertyEntry = (module: string, name: string) =>
  join(
    struct(0, [string(0, module), string(1, ''), string(2, name)]),
    struct(1, [list(0, [struct(0, [string(0, 'Sum'), string(1, '1')])])]),
  );

export const BODIES = {
  'OTLP: bare points': (bytes) => metrics(metric(5, fill(bytes, field(1, double(4))))),
  'OTLP: points out of order': (bytes) =>
    metrics(metric(5, fill(bytes, ...[2, 1].map((ms) => field(1, timeAt(ms), double(4)))))),
  'OTLP: a series a point': (bytes) => metrics(metric(5, fill(bytes, field(1, double(4), attribute(7, 'a', COUNTER))))),
  'OTLP: a metric a point': (bytes) => metrics(fill(bytes, field(2, field(1, COUNTER), field(5, field(1, double(4)))))),
  'OTLP: 250 labels on every series': (bytes) =>
    otlp(
      field(1, field(1, manyLabels), field(2, metric(5, fill(bytes, field(1, double(4), attribute(7, 'a', COUNTER)))))),
    ),
  'OTLP: long values': (bytes) =>
    metrics(metric(5, fill(bytes, field(1, double(4), attribute(7, 'a', COUNTER.padEnd(16_000, 'x')))))),
  'OTLP: empty resources': (bytes) => otlp(fill(bytes, field(1))),
  'OTLP: a service a resource': (bytes) =>
    otlp(
      fill(bytes, field(1, field(1, attribute(1, 'service.name', COUNTER)), field(2, metric(5, field(1, double(4)))))),
    ),
  'OTLP: millions of labels on a point': (bytes) =>
    metrics(metric(5, field(1, double(4), fill(bytes, attribute(7, COUNTER, 'v'))))),
  'OTLP: millions of labels on a resource': (bytes) =>
    otlp(field(1, field(1, fill(bytes, attribute(1, COUNTER, 'v'))), field(2, metric(5, field(1, double(4)))))),
  'OTLP: one huge array': (bytes) =>
    metrics(metric(5, field(1, double(4), pair(7, 'a', field(5, fill(bytes, field(1))))))),
  'OTLP: deep nesting': () => metrics(metric(5, field(1, double(4), pair(7, 'a', nested(100_000))))),
  'OTLP: empty histograms': (bytes) => metrics(metric(9, [0x10, 2], fill(bytes, field(1)))),
  'OTLP: exponential buckets': (bytes) =>
    metrics(metric(10, [0x10, 2], field(1, field(8, field(2, fill(bytes, [1])))))),
  'OTLP: exemplars': (bytes) => metrics(metric(5, field(1, double(4), fill(bytes, field(5, double(3)))))),
  'OTLP: empty spans': (bytes) =>
    posting('/v1/traces', 'application/x-protobuf')(field(1, field(2, fill(bytes, field(2))))),
  'OTLP: empty logs': (bytes) =>
    posting('/v1/logs', 'application/x-protobuf')(field(1, field(2, fill(bytes, field(2))))),
  'JSON: empty objects': (bytes) => jsonMetrics(fill(bytes, '{},')),
  'JSON: a metric a point': (bytes) =>
    jsonMetrics(fill(bytes, `{"name":"${COUNTER}","gauge":{"dataPoints":[{"asInt":1}]}},`)),
  'JSON: deep nesting': (bytes) => json('{"x":', fill(bytes, '[')),
  'text: one series': (bytes) => text(fill(bytes, 'a 1\n')),
  'text: a series a line': (bytes) => text(fill(bytes, `a{b="${COUNTER}"} 1\n`)),
  'text: a metric a line': (bytes) => text(fill(bytes, `${COUNTER} 1\n`)),
  'text: only types': (bytes) => text(fill(bytes, `# TYPE ${COUNTER} gauge\n`)),
  'text: a histogram a line': (bytes) =>
    text('# TYPE a histogram\n', fill(bytes, `a_bucket{b="${COUNTER}",le="+Inf"} 1\n`)),
  'text: millions of labels': (bytes) => text('a{', fill(bytes, `${COUNTER}="v",`), '} 1\n'),
  'families: a series a metric': (bytes) =>
    delimited(field(1, 'a'), [0x18, 1], fill(bytes, field(4, pair(1, 'b', COUNTER), field(2)))),
  'families: a family a metric': (bytes) =>
    families(fill(bytes, field(1, field(1, COUNTER), field(4, field(3))).subarray(1))),
  'remote write 1: empty samples': (bytes) => write(1)(field(1, pair(1, '__name__', 'a'), fill(bytes, field(2)))),
  'remote write 1: a metric a series': (bytes) =>
    write(1)(fill(bytes, field(1, pair(1, '__name__', COUNTER), field(2)))),
  'remote write 1: only metadata': (bytes) => write(1)(fill(bytes, field(3, [0x08, 1], field(2, COUNTER)))),
  'remote write 1: millions of labels': (bytes) => write(1)(field(1, fill(bytes, pair(1, COUNTER, 'v')), field(2))),
  'remote write 2: empty symbols': (bytes) => write(2)(fill(bytes, field(4))),
  'remote write 2: short series': (bytes) =>
    write(2)(field(4), field(4, '__name__'), field(4, 'a'), fill(bytes, field(5, field(1, [1, 2]), field(2)))),
  'OTP: empty calls': (bytes) => otp([0x08, 1], fill(bytes, field(3))),
  'OTP: a metric a point': (bytes) =>
    otp([0x08, 1], fill(bytes, field(5, field(1, field(1, COUNTER), double(2), [0x28, 1])))),
  'Tars: a method an entry': (bytes) => tars(STAT, 'reportMicMsg', bytes, statEntry, int(2, 1)),
  'Tars: a property an entry': (bytes) => tars(PROPERTY, 'reportPropMsg', bytes, propertyEntry('a.b', COUNTER)),
  'Tars: a server an entry': (bytes) => tars(PROPERTY, 'reportPropMsg', bytes, propertyEntry(`a.${COUNTER}`, 'p')),
};

/** Small bodies that unpack to a gibibyte, or claim to. */
export function bombs() {
  const zeros = Buffer.alloc(16 * 2 ** 20);
  const bomb = (encoding: string, body) => posting('/v1/metrics', 'application/x-protobuf', encoding)(body);
  const repeated = (packed: Buffer) => Buffer.alloc(64 * packed.length, packed);
  return [
    bomb('gzip', repeated(gzipSync(zeros))),
    bomb('zstd', repeated(zstdCompressSync(zeros))),
    bomb('snappy', join(varint(2 ** 30), 'x')),
  ];
}

/** Sends one of these bodies. A Tars result is given as an HTTP status. */
export async function post(collector, { call, path, ...init }, dataid: number) {
  if (call !== undefined) {
    const { result, description } = await callTars(collector, call, { dataid });
    return { status: result === 0 ? 200 : 400, text: description, isTooLarge: description.includes('once decoded') };
  }
  const response = await collector.fetch(path, { method: 'POST', dataid, ...init });
  return { status: response.status, text: await response.text(), isTooLarge: response.status === 413 };
}
