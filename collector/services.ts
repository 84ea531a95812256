import type { Logger } from 'pino';
import type { Registry } from 'prom-client';
import type { TenantStatus } from '../contract/admin.ts';
import { backendName } from '../contract/backend.ts';
import type { Config, Limits } from '../contract/config.ts';
import { effectiveSettings } from '../contract/settings.ts';
import { catalogRoutes } from './api/catalog-routes.ts';
import { alarmRoutes } from './api/rollup-alarm-routes.ts';
import { rollupRoutes } from './api/rollup-routes.ts';
import type { ReadRoute } from './api/route.ts';
import { addExported } from './batch/exported.ts';
import { Catalog } from './catalog/catalog.ts';
import { locate } from './db/location.ts';
import { Forwarder } from './forward/forwarder.ts';
import { Announcer } from './ingest/announcer.ts';
import { Ingest } from './ingest/ingest.ts';
import { MetadataPipeline } from './outlets/metadata-pipeline.ts';
import type { Gateway } from './receivers/gateway.ts';
import { InflightBudget } from './receivers/inflight.ts';
import { Pacer } from './receivers/pacer.ts';
import { RequestLog } from './receivers/request-log.ts';
import { Departures } from './spool/departures.ts';
import { Spool } from './spool/spool.ts';
import { Alarms } from './stream/alarms/alarms.ts';
import { reasonOff } from './stream/availability.ts';
import { Stream } from './stream/stream.ts';
import { Handovers } from './tenants/handovers.ts';
import type { Tenants } from './tenants/tenants.ts';
import { RequestError } from './wire/request-error.ts';

/** The collector behind its ports: the layers, joined up, and what concerns all of them at once. */
export class Services {
  readonly gateway: Gateway;
  readonly metadata: MetadataPipeline;
  readonly stream: Stream;
  readonly readRoutes: ReadRoute[];
  readonly handovers: Handovers;
  readonly #alarms: Alarms;
  readonly #catalog: Catalog;
  readonly #tenants: Tenants;
  readonly #spool: Spool;
  readonly #forwarder: Forwarder;
  readonly #departures: Departures;
  #config: Config;

  constructor(config: Config, tenants: Tenants, logger: Logger, registry: Registry) {
    const limits = (): Limits => this.#config.limits;
    const spool = (this.#spool = new Spool(config.data_dir, { logger, registry }));
    const metadata = (this.metadata = new MetadataPipeline({ logger, registry }));
    const ingest = new Ingest({ spool, metadata, registry, limits });
    const announcer = new Announcer(ingest, spool);
    this.#config = config;
    this.#tenants = tenants;
    this.#forwarder = new Forwarder(spool, {
      logger,
      registry,
      onRefusal: (dataid, ...refusal) => tenants.get(dataid)?.noteRefusal(...refusal),
    });
    this.#departures = new Departures({ spool, registry, isServed: (dataid) => tenants.get(dataid) !== undefined });
    this.gateway = {
      tenants,
      ingest,
      limits,
      inflight: new InflightBudget(limits, registry),
      pacer: new Pacer(),
      requests: new RequestLog(logger, registry),
    };

    const catalog = (this.#catalog = new Catalog({
      config,
      logger,
      registry,
      announce: (dataid, live, retired) => announcer.announce(dataid, live, retired),
      resend: (dataid) => metadata.clean(dataid),
    }));
    const stream = (this.stream = new Stream({
      config,
      spool,
      logger,
      registry,
      forward: (dataid, exported) =>
        ingest.inject(dataid, () => addExported(ingest.builder, exported), { isObserved: exported.isNew }),
    }));
    ingest.withholding = (dataid, batch) => stream.withholding(dataid, batch);
    ingest.totalsDeltas = ({ settings }) => settings.deltas === 'cumulative' && reasonOff(this.#config) === undefined;
    ingest.events.isWanted = (dataid, source) => stream.reads(dataid, source);
    this.#alarms = new Alarms({ config, rows: stream, logger, registry });
    this.readRoutes = [...catalogRoutes(catalog), ...rollupRoutes(stream), ...alarmRoutes(this.#alarms)];

    this.handovers = new Handovers(config.data_dir, {
      logger,
      purgeVolume: (dataid) => this.#purge(dataid, { database: locate(config, 'catalog').engine === 'sqlite' }),
      reapply: () => this.configure(this.#config),
    });

    metadata.onRound((entries) => catalog.record(entries));
    metadata.onRound((entries) => announcer.describeAll(entries));
    this.configure(config);
    metadata.start();
  }

  /** The config in force now. */
  get config(): Config {
    return this.#config;
  }

  /** The steps that can fail come first, so that a config is applied whole or not at all. */
  configure(config: Config): void {
    const unpurged = this.handovers.missedIn(config);
    const served = { ...config, tenants: config.tenants.filter(({ dataid }) => !unpurged.has(dataid)) };
    const settings = effectiveSettings(served);
    const clients = this.#forwarder.prepare(config.remote_write);
    const applyTenants = this.#tenants.prepare(config, settings);
    const rollups = this.stream.prepare(config);
    const applyAlarms = this.#alarms.prepare(config);
    const backends = config.remote_write.map((backend) => ({
      name: backendName(backend),
      bestEffort: backend.best_effort,
    }));
    this.#spool.configure({ spool: config.spool, readers: [...backends, ...rollups.readers], tenants: settings.size });
    rollups.apply();

    applyTenants();
    applyAlarms();
    this.handovers.catchUp(config);
    this.#forwarder.configure(clients);
    this.metadata.configure(config.metric_metadata, settings);
    this.#catalog.configure(served);
    this.#config = config;
  }

  tenantStatuses(): TenantStatus[] {
    return Array.from(this.#tenants.all, ({ dataid, activeSeries, lastRefusal }) => ({
      dataid,
      metadata: this.metadata.status(dataid),
      series: activeSeries?.status(performance.now()),
      last_refusal: lastRefusal,
      rollups: this.stream.status(dataid),
      alarm_problems: this.#alarms.problems(dataid),
      catalog: this.#catalog.status(dataid),
    }));
  }

  async purge(dataid: number): Promise<void> {
    if (this.#tenants.get(dataid) !== undefined) {
      throw new RequestError(409, `DataID ${dataid} still has a tenant; remove it before purging`);
    }
    const { revision } = this.#config;
    await this.#purge(dataid, { database: true });
    this.handovers.record(dataid, revision);
  }

  async #purge(dataid: number, { database }: { database: boolean }): Promise<void> {
    this.#spool.purge(dataid);
    this.metadata.purge(dataid);
    if (!database) return this.#catalog.forgetBacklog(dataid);
    await Promise.all([this.#catalog.purge(dataid), this.stream.purge(dataid), this.#alarms.purge(dataid)]);
  }

  /** Publishes and forwards what is left, until `deadline` resolves. Returns how many samples stay in the spool. */
  async stop(deadline: Promise<unknown>): Promise<number> {
    await Promise.race([this.handovers.stop(), deadline]);
    await Promise.all([this.#alarms.stop(deadline), this.stream.stop(deadline)]);
    await this.metadata.stop();
    await this.#catalog.stop();
    await Promise.race([this.#forwarder.drain(), deadline]);
    this.#forwarder.close();
    this.#departures.stop();
    const { queuedSamples } = this.#spool;
    await this.#spool.close();
    return queuedSamples;
  }
}
