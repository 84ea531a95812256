import type { Logger } from 'pino';
import type { Config } from '../contract/config.ts';
import { servePushRoutes } from './receivers/http.ts';
import { grpcHandler } from './receivers/otlp/grpc.ts';
import { pushRoutes } from './receivers/routes.ts';
import { httpListener } from './servers/http.ts';
import { http2Listener } from './servers/http2.ts';
import type { Listener } from './servers/listener.ts';
import type { ServerTls } from './servers/tls.ts';
import type { Services } from './services.ts';

export type SenderPorts = Partial<Record<keyof Config['listen'], Listener>>;

/** What each port that tenants use serves. */
export async function senderPorts({ gateway }: Services, logger: Logger, tls?: ServerTls): Promise<SenderPorts> {
  return {
    http: await httpListener((app) => servePushRoutes(app, pushRoutes(gateway), gateway), logger, tls),
    grpc: http2Listener(grpcHandler(gateway), tls),
  };
}
