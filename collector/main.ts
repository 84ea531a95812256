import { totalmem } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { destination, pino, stdTimeFunctions, type Logger } from 'pino';
import { collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import type { Config } from '../contract/config.ts';
import { serveAdmin, type Admin } from './api/admin.ts';
import { PushedPolicy } from './config/pushed-policy.ts';
import { ConfigSource } from './config/source.ts';
import { WatchedFile } from './config/watched-file.ts';
import { senderPorts } from './ports.ts';
import { affordableConnections, limitConnections } from './servers/connection-limit.ts';
import { httpListener } from './servers/http.ts';
import { listen, type Listener } from './servers/listener.ts';
import { ServerTls } from './servers/tls.ts';
import { Services } from './services.ts';
import { Tenants } from './tenants/tenants.ts';

type PortName = keyof Config['listen'];

const MAX_UNWRITTEN_LOG_BYTES = 1024 * 1024;

/** Runs until SIGTERM or SIGINT, drains, and exits. Throws if it cannot start. */
export async function runCollector(configFiles: string[]): Promise<void> {
  const stopRequested = new Promise((resolve) => process.on('SIGTERM', resolve).once('SIGINT', resolve));
  const formatters = { level: (level: string) => ({ level }) };
  // A log that cannot be written, as on a full disk, is dropped: it must neither end the process nor pile up.
  const output = destination({ sync: true, maxLength: MAX_UNWRITTEN_LOG_BYTES }).on('error', () => {});
  const logger = pino({ base: null, timestamp: stdTimeFunctions.isoTime, formatters }, output);
  const registry = new Registry();
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 100 });
  // These walk every socket for each scrape, and promtool refuses gauges named `_total`.
  for (const kind of ['handles', 'requests', 'resources']) {
    for (const suffix of ['', '_total']) registry.removeSingleMetric(`nodejs_active_${kind}${suffix}`);
  }

  const memoryBytes = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  const source = new ConfigSource(configFiles, { logger, registry, memoryBytes });
  const config = source.current;
  logger.level = config.log_level;
  let adminToken = watchAdminToken(config);
  const tls = config.tls && new ServerTls(config.tls, logger);
  const services = new Services(config, new Tenants({ ignoresTokens: configFiles.length === 0 }), logger, registry);
  source.watch((next) => {
    const nextAdminToken = next.admin_token_file === adminToken?.path ? adminToken : watchAdminToken(next);
    if (next.tls) tls?.configure(next.tls);
    services.configure(next);
    adminToken = nextAdminToken;
    logger.level = next.log_level;
  });

  const pushedPolicy = new PushedPolicy(source, logger);
  pushedPolicy.restore();
  while (services.handovers.catchingUp) await services.handovers.catchingUp;

  let drainEndsMs = Infinity;
  const drainRemaining: Gauge = new Gauge({
    name: 'metricmeta_drain_remaining_seconds',
    help: 'Time left to forward the spool: drain_timeout while running, counting down once the collector is stopping.',
    registers: [registry],
    collect: () =>
      drainRemaining.set(Math.max(0, Math.min(source.current.drain_timeout, drainEndsMs - performance.now())) / 1000),
  });
  const admin: Admin = {
    registry,
    adminToken: () => adminToken?.text,
    isReady: () => drainEndsMs === Infinity,
    infoPage: () => services.metadata.infoPage(),
    status: () => ({ config: source.status(), tenants: services.tenantStatuses() }),
    offerPolicy: (text) => {
      pushedPolicy.offer(text);
      return source.status();
    },
    clean: (dataid) => services.metadata.clean(dataid),
    purge: (dataid) => services.purge(dataid),
  };

  // The admin port opens last, since it answers the readiness probe, and stays open through the drain.
  const ports = await senderPorts(services, logger, tls);
  const listeners = { ...ports, admin: await httpListener((app) => serveAdmin(app, admin), logger) };
  const servers = Object.values(listeners).map(({ server }) => server);
  limitConnections(servers, affordableConnections(memoryBytes));
  const addresses = await listenOnAll(listeners, config, logger);
  if (configFiles.length === 0) process.stdout.write(greeting(addresses));
  else logger.info({ listen: addresses }, 'the collector is ready');

  await stopRequested;
  const timeoutMs = source.current.drain_timeout;
  drainEndsMs = performance.now() + timeoutMs;
  logger.info('stopping: no new requests; forwarding what the spool holds');
  source.close();
  const deadline = sleep(timeoutMs);
  await Promise.race([Promise.all(Object.values(ports).map((port) => port.close())), sleep(timeoutMs / 2)]);
  const samples = await services.stop(deadline);
  if (samples > 0) logger.warn({ samples }, 'drain_timeout passed; these stay in the spool until the next start');
  process.exit(0);
}

function watchAdminToken({ admin_token_file }: Config): WatchedFile | undefined {
  return admin_token_file === undefined ? undefined : new WatchedFile(admin_token_file);
}

async function listenOnAll(
  listeners: Partial<Record<PortName, Listener>>,
  config: Config,
  logger: Logger,
): Promise<Partial<Record<PortName, string>>> {
  const addresses: Partial<Record<PortName, string>> = {};
  for (const [name, listener] of Object.entries(listeners) as [PortName, Listener][]) {
    const address = config.listen[name];
    if (address !== undefined) addresses[name] = await listen(listener, name, address, logger);
  }
  return addresses;
}

function greeting({ http, grpc, admin }: Partial<Record<PortName, string>>): string {
  return `metricmeta is running with no config: everything is DataID 1, and no backend gets the samples.

  Send OTLP to         http://${http}/v1/metrics, or by gRPC to ${grpc}
  See what it means    http://${http}/
  Watch the collector  http://${admin}/metrics

To forward to Prometheus, pass --config with a file that has:

  anonymous_dataid: 1
  remote_write: [{url: "http://127.0.0.1:9090/api/v1/write"}]
`;
}
