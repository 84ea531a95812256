/** The operator's own probes and metrics. */
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { Registry } from 'prom-client';
import type { Address } from '../contract/values.ts';

export async function serve({ host, port }: Address, registry: Registry, isReady: () => boolean): Promise<Server> {
  async function answer(path: string | undefined): Promise<[number, string]> {
    if (path === '/metrics') return [200, await registry.metrics()];
    if (path === '/-/healthz') return [200, 'ok\n'];
    if (path === '/-/ready') return isReady() ? [200, 'ok\n'] : [503, 'waiting for the API server\n'];
    return [404, 'try /metrics, /-/healthz or /-/ready\n'];
  }

  const server = createServer((request, response) => {
    answer(request.url?.split('?')[0]).then(
      ([status, body]) => response.writeHead(status, { 'content-type': registry.contentType }).end(body),
      () => response.writeHead(500).end(),
    );
  });
  await once(server.listen(port, host), 'listening');
  return server;
}
