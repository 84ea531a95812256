/** OTLP's answers as protobuf, for both transports. */
import { RequestError } from '../../wire/request-error.ts';
import { protobufTypeOf } from '../../wire/schema.ts';
import { OTLP } from './schema.ts';
import type { PartialSuccess } from './service.ts';

export const GrpcCode = {
  Ok: 0,
  InvalidArgument: 3,
  DeadlineExceeded: 4,
  PermissionDenied: 7,
  ResourceExhausted: 8,
  Unimplemented: 12,
  Internal: 13,
  Unavailable: 14,
  Unauthenticated: 16,
} as const;

const CODE_BY_STATUS: Record<number, number> = {
  400: GrpcCode.InvalidArgument,
  401: GrpcCode.Unauthenticated,
  403: GrpcCode.PermissionDenied,
  404: GrpcCode.Unimplemented,
  408: GrpcCode.DeadlineExceeded,
  413: GrpcCode.ResourceExhausted,
  415: GrpcCode.Unimplemented,
  // OTLP signals backpressure with this, which every client retries.
  429: GrpcCode.Unavailable,
  503: GrpcCode.Unavailable,
};

/** A call that breaks gRPC's own rules, which is the fault of the sender's library and not of its data. */
export class BrokenCall extends RequestError {
  constructor(message: string) {
    super(400, message);
  }
}

const Response = protobufTypeOf(OTLP, 'Response');
const Status = protobufTypeOf(OTLP, 'Status');
const FULL_SUCCESS = new Uint8Array(0);

export function grpcCodeOf(error: RequestError): number {
  if (error instanceof BrokenCall) return GrpcCode.Internal;
  return CODE_BY_STATUS[error.statusCode] ?? GrpcCode.Internal;
}

export function encodeResponse(partialSuccess: PartialSuccess | undefined): Uint8Array {
  return partialSuccess === undefined ? FULL_SUCCESS : Response.encode({ partialSuccess }).finish();
}

export function encodeStatus(error: RequestError): Uint8Array {
  const retry = {
    typeUrl: 'type.googleapis.com/google.rpc.RetryInfo',
    value: { retryDelay: { seconds: error.retryAfterSec } },
  };
  const details = error.retryAfterSec === undefined ? [] : [retry];
  return Status.encode({ code: grpcCodeOf(error), message: error.message, details }).finish();
}
