import type { Logger } from 'pino';
import type { Histogram, Registry } from 'prom-client';
import type { MetadataStatus } from '../../contract/admin.ts';
import { metadataConfigSchema, type MetadataConfig } from '../../contract/metadata-config.ts';
import type { TenantSettings } from '../../contract/settings.ts';
import { systemClock, type Clock } from '../metadata/clock.ts';
import { Exporter, type RoundReport } from '../metadata/exporter.ts';
import type { RoundListener } from '../metadata/handover.ts';
import type { Observer } from '../metadata/observer.ts';
import { blocks, blocksMore, type Policy } from '../metadata/settings.ts';
import { Store } from '../metadata/store.ts';
import { HttpOutlet } from './http-outlet.ts';
import { InfoOutlet } from './info-outlet.ts';
import { registerMetadataMetrics } from './metadata-metrics.ts';
import { infoLimitsOf, limitsOf, policyOf, policySignature } from './metadata-settings.ts';

export interface MetadataPipelineOptions {
  registry: Registry;
  logger: Logger;
  clock?: Clock;
}

/** All that lies between a receiver's sight of a metric and the publication of its meaning. */
export class MetadataPipeline {
  readonly #logger: Logger;
  readonly #store: Store;
  readonly #exporter: Exporter;
  readonly #info: InfoOutlet;
  readonly #roundSeconds: Histogram;
  readonly #policies = new Map<number, { policy: Policy; signature: string }>();
  #endpoint: string | undefined;
  #isFailing = false;
  #stopped: Promise<void> | undefined;

  constructor({ registry, logger, clock = systemClock }: MetadataPipelineOptions) {
    const defaults = metadataConfigSchema.parse({});
    this.#logger = logger;
    this.#store = new Store(clock, limitsOf(defaults));
    this.#info = new InfoOutlet(clock, infoLimitsOf(defaults));
    this.#roundSeconds = registerMetadataMetrics(registry, this.#store, this.#info);
    const onRoundEnd = (report: RoundReport): void => this.#report(report);
    this.#exporter = new Exporter({ store: this.#store, outlet: this.#info, clock, onRoundEnd });
  }

  /** Applies a config, at start or on a reload. A DataID whose settings are as before is left alone. */
  configure(config: MetadataConfig, tenants: Map<number, TenantSettings>): void {
    if (this.#stopped !== undefined) return;
    this.#store.setLimits(limitsOf(config));
    this.#info.limits = infoLimitsOf(config);
    for (const dataid of this.#policies.keys()) {
      if (config.enabled && tenants.has(dataid)) continue;
      this.#store.remove(dataid);
      this.#policies.delete(dataid);
    }
    if (config.enabled) for (const settings of tenants.values()) this.#setPolicy(settings);
    else this.#info.clear();
    this.#setEndpoint(config.endpoint);
    this.#exporter.reschedule();
  }

  /** To be called once per request. There is none while metadata is off, or for a DataID that is not configured. */
  observerFor(dataid: number): Observer | undefined {
    return this.#store.tenant(dataid);
  }

  onRound(listener: RoundListener): void {
    this.#store.onRound((entries) => {
      try {
        listener(entries);
      } catch (error) {
        this.#logger.error({ err: error, entries: entries.length }, 'a consumer of metadata failed');
      }
    });
  }

  /** Has every entry of one DataID, or of all, published again when it is next seen. Quotas are not reset. */
  clean(dataid?: number): void {
    this.#store.clean(dataid);
    this.#exporter.flushSoon();
  }

  purge(dataid: number): void {
    this.#store.purge(dataid);
    this.#info.remove(dataid);
  }

  status(dataid: number): MetadataStatus {
    const usage = this.#store.usage(dataid);
    const policy = this.#policies.get(dataid)?.policy;
    return {
      documented: usage?.documented ?? 0,
      quota_used: usage?.quotaUsed ?? 0,
      quota: policy?.maxUpdates ?? 0,
      filter_used: usage?.filterUsed ?? 0,
      filter_capacity: policy?.filter.capacity ?? 0,
      ...(usage?.throttle !== undefined && { throttled: usage.throttle }),
    };
  }

  /** The info series as chunks of Prometheus text. Reading it to the end counts as their scrape. */
  infoPage(): Iterable<string> {
    return this.#info.page();
  }

  start(): void {
    this.#exporter.start();
  }

  /** Listeners are called for the last time before this resolves, so stop them afterwards. */
  stop(): Promise<void> {
    this.#stopped ??= this.#exporter.stop();
    return this.#stopped;
  }

  #setPolicy(settings: TenantSettings): void {
    const { dataid } = settings;
    const before = this.#policies.get(dataid);
    const signature = policySignature(settings);
    if (signature === before?.signature) return;
    const policy = policyOf(settings);
    this.#policies.set(dataid, { policy, signature });
    this.#store.setPolicy(dataid, policy);
    if (before === undefined || blocksMore(policy, before.policy)) {
      this.#info.remove(dataid, (metric, originalName) => blocks(policy, metric, originalName));
    }
  }

  #setEndpoint(endpoint: string | undefined): void {
    if (endpoint === this.#endpoint) return;
    this.#endpoint = endpoint;
    this.#exporter.setOutlet(endpoint === undefined ? this.#info : new HttpOutlet(endpoint));
    this.#store.forgetPublished();
    this.#info.clear();
  }

  /** Logs when the outlet starts or stops failing, and not each try. */
  #report({ durationMs, error }: RoundReport): void {
    this.#roundSeconds.observe(durationMs / 1000);
    const isFailing = error !== undefined;
    if (isFailing === this.#isFailing) return;
    this.#isFailing = isFailing;
    if (isFailing) this.#logger.warn({ err: error }, 'cannot publish metadata; it stays pending and is tried again');
    else this.#logger.info('metadata is being published again');
  }
}
