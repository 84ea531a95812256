import { Client, credentials, Metadata } from '@grpc/grpc-js';
import { tokenOf } from './collector.ts';

export const METRICS_EXPORT = '/opentelemetry.proto.collector.metrics.v1.MetricsService/Export';

/** One unary call with the real gRPC client. Resolves to `{ response }` or to its error's `{ code, details, metadata }`. */
export async function callGrpc(collector, body: Buffer, options = {}) {
  const {
    method = METRICS_EXPORT,
    headers = { authorization: `Bearer ${tokenOf(1001)}` },
    channel = {},
    security = credentials.createInsecure(),
  } = options;
  // Without the scheme each client makes a DNS resolver, whose descriptor every later child process would inherit.
  const client = new Client(`ipv4:${collector.listen.grpc}`, security, { 'grpc.enable_http_proxy': 0, ...channel });
  const metadata = new Metadata();
  for (const [key, value] of Object.entries(headers)) metadata.set(key, value);
  const same = (bytes) => bytes;
  const result = await new Promise((resolve) =>
    client.makeUnaryRequest(method, same, same, body, metadata, (error, response) =>
      resolve(error ?? { code: 0, response }),
    ),
  );
  client.close();
  return result;
}
