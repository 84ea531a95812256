/**
 * OTLP's unary gRPC calls, straight on HTTP/2, so that they share the token check before the body, the in-flight
 * budget and the unpacking limit. https://github.com/grpc/grpc/blob/master/doc/PROTOCOL-HTTP2.md
 */
import type { IncomingHttpHeaders, OutgoingHttpHeaders, ServerHttp2Stream } from 'node:http2';
import { malformed, quote, RequestError } from '../../wire/request-error.ts';
import { Body } from '../body.ts';
import { addressOf, tokenOf } from '../credentials.ts';
import type { Gateway } from '../gateway.ts';
import { unpackerFor } from '../unpack.ts';
import { BrokenCall, encodeResponse, encodeStatus, GrpcCode, grpcCodeOf } from './answers.ts';
import { exportSignal } from './service.ts';
import { otlpSignals } from './signals.ts';

const PROTOCOL = 'otlp_grpc';
/** A message follows a flag that says whether it is compressed, and its length. */
const PREFIX_BYTES = 5;
const RESPONSE_HEADERS = {
  ':status': 200,
  'content-type': 'application/grpc',
  'grpc-accept-encoding': 'gzip,deflate,zstd,snappy',
};
const GRPC_TYPE = /^application\/grpc(\+proto)?\s*(;|$)/i;

export type StreamHandler = (stream: ServerHttp2Stream, headers: IncomingHttpHeaders) => void;

export function grpcHandler(gateway: Gateway): StreamHandler {
  const signals = new Map(otlpSignals(gateway).map((signal) => [signal.grpcPath, signal]));

  async function call(stream: ServerHttp2Stream, headers: IncomingHttpHeaders): Promise<Uint8Array> {
    const path = headers[':path']?.split('?', 1)[0] ?? '';
    const signal = signals.get(path);
    if (signal === undefined) throw new RequestError(404, `no gRPC method ${quote(path)}; this port takes OTLP`);
    const token = tokenOf(headers);
    const address = addressOf(stream.session?.socket);
    const received = new Body(stream, gateway);
    const body = (): Promise<Buffer> => {
      const encoding = headers['grpc-encoding']?.toString() || 'identity';
      const unpack = unpackerFor(encoding, gateway.limits().max_body_bytes);
      return received.read((framed) => {
        if (framed.length < PREFIX_BYTES || framed.readUInt32BE(1) !== framed.length - PREFIX_BYTES) {
          throw malformed('a call must hold exactly one whole message');
        }
        const message = framed.subarray(PREFIX_BYTES);
        if (framed[0] === 0) return message;
        if (framed[0] === 1 && encoding !== 'identity') return unpack(message);
        throw new BrokenCall('the compressed flag must be 0, or 1 with a grpc-encoding');
      }, token ?? address);
    };
    try {
      return encodeResponse(await exportSignal({ token, address, body }, signal, gateway));
    } finally {
      received.release();
    }
  }

  return (stream, headers) => {
    const startedMs = performance.now();
    const status = statusIfNotGrpc(headers);
    if (status !== undefined) {
      gateway.requests.answered(PROTOCOL, status, startedMs);
      if (!stream.closed && !stream.destroyed) turnAway(stream, status);
      return;
    }
    call(stream, headers).then(
      (response) => {
        gateway.requests.answered(PROTOCOL, 200, startedMs);
        if (!stream.closed && !stream.destroyed) succeed(stream, response);
      },
      (caught: unknown) => {
        const error = gateway.requests.refusalFor(PROTOCOL, caught);
        gateway.requests.answered(PROTOCOL, error.statusCode, startedMs);
        if (!stream.closed && !stream.destroyed) fail(stream, error);
      },
    );
  };
}

/** gRPC's failures have the status 200, which any other HTTP/2 client would take for success. */
function statusIfNotGrpc({ ':method': method, 'content-type': type }: IncomingHttpHeaders): number | undefined {
  if (type !== undefined && !GRPC_TYPE.test(type)) return 415;
  return method === 'POST' ? undefined : 405;
}

function turnAway(stream: ServerHttp2Stream, status: number): void {
  stream.respond({ ':status': status, allow: 'POST', 'content-type': 'text/plain' });
  stream.end('this port takes OTLP over gRPC, as protobuf; send anything else to the HTTP port\n', () =>
    stream.close(),
  );
}

function succeed(stream: ServerHttp2Stream, response: Uint8Array): void {
  const framed = Buffer.alloc(PREFIX_BYTES + response.length);
  framed.writeUInt32BE(response.length, 1);
  framed.set(response, PREFIX_BYTES);
  stream.respond(RESPONSE_HEADERS, { waitForTrailers: true });
  stream.once('wantTrailers', () => stream.sendTrailers({ 'grpc-status': GrpcCode.Ok }));
  stream.end(framed);
}

function fail(stream: ServerHttp2Stream, error: RequestError): void {
  const status: OutgoingHttpHeaders = {
    'grpc-status': grpcCodeOf(error),
    'grpc-message': encodeURI(error.message.toWellFormed()),
    'grpc-status-details-bin': Buffer.from(encodeStatus(error)).toString('base64').replace(/=+$/, ''),
  };
  stream.respond({ ...RESPONSE_HEADERS, ...status }, { endStream: true });
  // Tells a sender that is still writing to stop. At once, the reset would take the place of the unsent status.
  if (!stream.readableEnded) setImmediate(() => stream.close());
}
