/** What the specifications of gRPC and remote write demand of answers, and of those who get them. */
import { once } from 'node:events';
import { connect } from 'node:http2';
import { status as Grpc } from '@grpc/grpc-js';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { WrittenHeader } from '../../collector/wire/remote-write.ts';
import { tokenOf } from '../support/collector.ts';
import { METRICS_EXPORT } from '../support/grpc.ts';
import { gauge, metricsRequest, postOtlp, pushMetrics, toProtobuf } from '../support/otlp.ts';
import { startPipeline } from '../support/pipeline.ts';
import { remoteWrite } from '../support/senders.ts';

let collector;
let sink;

beforeAll(async () => {
  ({ collector, sink } = await startPipeline({ protocol: 2 }));
});

const bodyOf = (name: string) => toProtobuf(metricsRequest([gauge(name, 1)]));

/** The gauge `framed`, as Go's snappy writer frames it. */
const SNAPPY_FRAMED = Buffer.from(
  'ff060000734e61507059011f0000ca5c8e5b0a19121712150a066672616d65642a0b0a0921000000000000f03f',
  'hex',
);

describe('gRPC', () => {
  /** Resolves to the answer's headers and trailers together. */
  async function call(message: Buffer, { flag = 0, ...headers } = {}) {
    const session = connect(`http://${collector.listen.grpc}`);
    onTestFinished(() => session.destroy());
    const stream = session.request({
      ':method': 'POST',
      ':path': METRICS_EXPORT,
      'content-type': 'application/grpc',
      authorization: `Bearer ${tokenOf(1001)}`,
      ...headers,
    });
    const prefix = Buffer.of(flag, 0, 0, 0, 0);
    prefix.writeUInt32BE(message.length, 1);
    const answer = {};
    for (const event of ['response', 'trailers']) stream.on(event, (fields) => Object.assign(answer, fields));
    await once(stream.end(Buffer.concat([prefix, message])).resume(), 'close');
    return answer;
  }

  it.each([
    [{ 'content-type': 'application/x-protobuf', ':path': '/v1/metrics' }, 415],
    [{ 'content-type': 'application/grpc+json' }, 415],
    [{ ':method': 'PUT' }, 405],
    [{ 'content-type': 'application/grpc+proto' }, 200],
  ])('answers %j with the HTTP status %i, since only gRPC clients look past a 200', async (headers, status) => {
    expect((await call(bodyOf('m'), headers))[':status']).toBe(status);
  });

  it.each([{ flag: 1 }, { flag: 1, 'grpc-encoding': 'identity' }, { flag: 2, 'grpc-encoding': 'gzip' }])(
    'fails the compressed flag in %j as INTERNAL',
    async (headers) => {
      expect(await call(bodyOf('m'), headers)).toMatchObject({
        'grpc-status': String(Grpc.INTERNAL),
        'grpc-message': expect.stringContaining('flag'),
      });
    },
  );

  it('takes framed snappy, and says that it does', async () => {
    expect(await call(SNAPPY_FRAMED, { flag: 1, 'grpc-encoding': 'snappy' })).toMatchObject({
      'grpc-status': String(Grpc.OK),
      'grpc-accept-encoding': expect.stringContaining('snappy'),
    });
    expect(await sink.received(1, 'framed')).toMatchObject([{ value: 1 }]);
  });
});

it.each(['snappy', 'x-snappy-framed'])('takes OTLP over HTTP in frames, as %s', async (encoding) => {
  const count = sink.samples.filter(({ name }) => name === 'framed').length;
  expect((await postOtlp(collector, SNAPPY_FRAMED, { headers: { 'content-encoding': encoding } })).status).toBe(200);
  await sink.received(count + 1, 'framed');
});

describe('remote write', () => {
  it('counts nothing as written when it refuses a whole request, unless it could not tell its version', async () => {
    const outcome = async (headers) => {
      const response = await remoteWrite(collector, 2, Buffer.of(0x2a, 0x05), { headers });
      return [response.status, ...Object.values(WrittenHeader).map((header) => response.headers.get(header))];
    };
    expect(await outcome({})).toEqual([400, '0', '0', '0']);
    expect(await outcome({ 'content-type': 'text/csv' })).toEqual([415, null, null, null]);
  });

  it('falls back to version 1 for a backend that answers version 2 with 400 and no counts', async () => {
    sink.respond = ({ version }) => (version === 2 ? { status: 400, body: 'cannot unmarshal' } : undefined);
    await pushMetrics(collector, [gauge('kept', 1)]);
    expect(await sink.received(1, 'kept')).toMatchObject([{ value: 1 }]);
  });
});
