import { quote, RequestError } from '../../wire/request-error.ts';
import type { Gateway } from '../gateway.ts';
import type { Answer, Push, PushRoute } from '../http.ts';
import { encodeResponse, encodeStatus, grpcCodeOf } from './answers.ts';
import { JsonTranscoder } from './json.ts';
import { exportSignal } from './service.ts';
import { otlpSignals, type Signal } from './signals.ts';

const PROTOBUF = 'application/x-protobuf';
const JSON_TYPE = 'application/json';

const isProtobuf = ({ mediaType }: Push): boolean => mediaType === PROTOBUF || mediaType === 'application/protobuf';

const inProtobuf = (status: number, body: Uint8Array): Answer => ({
  status,
  headers: { 'content-type': PROTOBUF },
  // Without a body, the answer goes out in one piece.
  body: body.length > 0 ? body : undefined,
});
const inJson = (status: number, body: object): Answer => ({
  status,
  headers: { 'content-type': JSON_TYPE },
  body: JSON.stringify(body),
});

/** OTLP over HTTP. An answer has the form of its request. https://opentelemetry.io/docs/specs/otlp/#otlphttp */
export function otlpRoutes(gateway: Gateway): PushRoute[] {
  return otlpSignals(gateway).map((signal) => routeOf(signal, gateway));
}

function routeOf(signal: Signal, gateway: Gateway): PushRoute {
  const transcoder = new JsonTranscoder(signal.schema);
  const toProtobuf = (body: Buffer): Buffer =>
    transcoder.transcode(body, signal.messageName, gateway.limits().max_nesting);

  async function receive(push: Push): Promise<Answer> {
    if (isProtobuf(push)) return inProtobuf(200, encodeResponse(await exportSignal(push, signal, gateway)));
    if (push.mediaType !== JSON_TYPE) {
      if (push.token !== undefined) gateway.tenants.writer(push.token);
      throw new RequestError(415, `Content-Type ${quote(push.mediaType)} is not OTLP; use ${PROTOBUF} or ${JSON_TYPE}`);
    }
    const partial = await exportSignal(push, signal, gateway, toProtobuf);
    // JSON carries a 64-bit count as a string.
    const partialSuccess = partial && {
      [signal.rejectedKey]: String(partial.rejected),
      errorMessage: partial.errorMessage,
    };
    return inJson(200, { partialSuccess });
  }

  return {
    protocol: 'otlp_http',
    methods: ['POST'],
    urls: [signal.httpPath],
    receive,
    refuse: (error, push) =>
      isProtobuf(push)
        ? inProtobuf(error.statusCode, encodeStatus(error))
        : inJson(error.statusCode, { code: grpcCodeOf(error), message: error.message }),
  };
}
