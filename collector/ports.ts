import type { FastifyInstance } from 'fastify';
import type { Logger } from 'pino';
import type { Config } from '../contract/config.ts';
import { readApi } from './api/read-api.ts';
import { tokenOf } from './receivers/credentials.ts';
import { servePushRoutes } from './receivers/http.ts';
import { grpcHandler } from './receivers/otlp/grpc.ts';
import { pushRoutes } from './receivers/routes.ts';
import { tarsService } from './receivers/tars/service.ts';
import { httpListener } from './servers/http.ts';
import { http2Listener } from './servers/http2.ts';
import type { Listener } from './servers/listener.ts';
import { tcpListener } from './servers/tcp.ts';
import type { ServerTls } from './servers/tls.ts';
import type { Services } from './services.ts';

export type SenderPorts = Partial<Record<keyof Config['listen'], Listener>>;

/** What each port that tenants use serves. */
export async function senderPorts(services: Services, logger: Logger, tls?: ServerTls): Promise<SenderPorts> {
  const { gateway, readRoutes } = services;
  const addRoutes = (app: FastifyInstance): void => {
    servePushRoutes(app, pushRoutes(gateway), gateway);
    void app.register(readApi, {
      routes: readRoutes,
      authenticate({ headers }, access) {
        const token = tokenOf(headers);
        return (access === 'write' ? gateway.tenants.writer(token).tenant : gateway.tenants.reader(token)).dataid;
      },
    });
  };
  return {
    http: await httpListener(addRoutes, logger, tls),
    grpc: http2Listener(grpcHandler(gateway), tls),
    tars: tcpListener(
      tarsService(gateway, () => services.config.tars),
      tls,
    ),
  };
}
