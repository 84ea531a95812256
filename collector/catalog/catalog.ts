import { join } from 'node:path';
import type { Logger } from 'pino';
import type { Registry } from 'prom-client';
import type { Config } from '../../contract/config.ts';
import { effectiveSettings } from '../../contract/settings.ts';
import { isPartial } from '../db/location.ts';
import { Loop } from '../db/loop.ts';
import type { Entry, ObservedEntry } from '../metadata/entry.ts';
import { Announcer, type Announce } from './announcer.ts';
import { Backlog } from './backlog.ts';
import { catalogMetrics, type CatalogMetrics } from './metrics.ts';
import { StoreClient } from './store-client.ts';
import type { Horizon } from './store/horizon.ts';
import type { TenantCounts } from './store/tenants.ts';
import { sweep } from './sweep.ts';

const COUNT_INTERVAL_MS = 5000;
const MAX_PAUSE_MS = 3_600_000;
const LOG_INTERVAL_MS = 60_000;
const FLUSH_DEADLINE_MS = 5000;
const READ_DEADLINE_MS = 15_000;
const MAX_READS = 256;

export interface CatalogOptions {
  config: Config;
  logger: Logger;
  registry: Registry;
  announce: Announce;
  /** Makes the metadata pipeline hand on a DataID's entries again, the next time that each is seen. */
  resend: (dataid: number) => void;
  now?: () => number;
}

/** A read cannot be answered. The message is fit for tenants to see. */
export class CatalogUnavailableError extends Error {
  readonly statusCode = 503;
}

async function within<Result>(deadlineMs: number, work: Promise<Result>): Promise<Result> {
  const late = Promise.withResolvers<never>();
  const timer = setTimeout(() => late.reject(new Error(`no answer within ${deadlineMs} ms`)), deadlineMs);
  return Promise.race([work, late.promise]).finally(() => clearTimeout(timer));
}

/** The lasting record of every entry. All SQL runs in a worker thread, and nothing here makes a sample wait. */
export class Catalog {
  readonly #logger: Logger;
  readonly #resend: (dataid: number) => void;
  readonly #store: StoreClient;
  readonly #backlog: Backlog;
  readonly #announcer: Announcer;
  readonly #metrics: CatalogMetrics;
  readonly #loops: Record<'write' | 'announce' | 'count' | 'sweep', Loop>;
  readonly #loggedAtMs = new Map<string, number>();
  #counts: Map<number, TenantCounts> | undefined;
  #dataids: number[] = [];
  #reads = 0;

  constructor({ config, logger, registry, announce, resend, now = Date.now }: CatalogOptions) {
    this.#logger = logger;
    this.#resend = resend;
    this.#store = new StoreClient(config, logger, now);
    this.#backlog = new Backlog({
      folder: join(config.data_dir, 'catalog-backlog'),
      maxBytes: () => this.config.catalog.max_backlog_bytes,
      onDrop: (reason, entries) => this.#metrics.dropped.inc({ reason }, entries),
    });
    this.#metrics = catalogMetrics(registry, {
      pending: () => this.#backlog.size,
      counts: () => (this.#isCounting ? this.#dataids.map((dataid) => [dataid, this.status(dataid)!]) : []),
    });
    const counted = async (dataid: number, live: Entry[], retired: Entry[]): Promise<void> => {
      await announce(dataid, live, retired);
      this.#metrics.announced.inc(live.length);
    };
    this.#announcer = new Announcer(this.#store, counted, (error) => this.#report('announce', error));
    this.#loops = {
      write: this.#loop('write', () => this.#write()),
      announce: this.#loop('announce', () => this.#announcer.step()),
      count: this.#loop('count', () => this.#count()),
      sweep: this.#loop('sweep', () => this.#sweep()),
    };
    this.configure(config);
  }

  get config(): Config {
    return this.#store.config;
  }

  /** Applies everything but the database's location. */
  configure(config: Config): void {
    const isChanged = JSON.stringify(config.catalog) !== JSON.stringify(this.config.catalog);
    const tenants = effectiveSettings(config);
    this.#store.config = { ...config, store: { ...this.config.store, replicas: config.store.replicas } };
    this.#dataids = [...tenants.keys()];
    this.#announcer.configure(tenants);
    if (isChanged) for (const loop of Object.values(this.#loops)) loop.wake();
    else this.#loops.announce.wake();
  }

  /** Never waits. The entries must not be changed afterwards. */
  record(entries: readonly ObservedEntry[]): void {
    if (!this.config.catalog.enabled) return;
    this.#backlog.add(entries);
    this.#loops.write.wake();
  }

  /** Up to a few seconds old; nothing while the catalog is off, partial or not yet reached. */
  status(dataid: number): TenantCounts | undefined {
    return this.#isCounting ? (this.#counts?.get(dataid) ?? { entries: 0, conflicts: 0 }) : undefined;
  }

  /** Runs one of the API's queries, or throws a CatalogUnavailableError. */
  async read<Result>(query: (call: StoreClient['call'], horizon: Horizon) => Promise<Result>): Promise<Result> {
    const { catalog, store } = this.config;
    if (!catalog.enabled) throw new CatalogUnavailableError('the catalog is off; set catalog.enabled to true');
    if (isPartial(this.config)) {
      throw new CatalogUnavailableError(
        `each of the ${store.replicas} collectors knows only its own share of the catalog; ` +
          'set store.url or store.url_file to a PostgreSQL database for them to share',
      );
    }
    if (this.#reads >= MAX_READS) throw new CatalogUnavailableError('too many reads are waiting; try again shortly');
    this.#reads++;
    const answer = query(this.#store.call, this.#store.horizon()).finally(() => this.#reads--);
    return within(READ_DEADLINE_MS, answer).catch((error: Error) => {
      this.#report('read', error);
      throw new CatalogUnavailableError("the catalog's database cannot be read; the collector's log says why");
    });
  }

  /** Drops a DataID's entries that wait for the database. */
  forgetBacklog(dataid: number): void {
    this.#backlog.forget(dataid);
  }

  /** Deletes all that is held for a DataID. */
  async purge(dataid: number): Promise<void> {
    this.forgetBacklog(dataid);
    // A write that is under way would bring entries back.
    await this.#loops.write.idle();
    await this.#store.call('purgeTenant', dataid, this.#store.now());
    this.#counts?.delete(dataid);
  }

  /** Writes what is waiting. What the database does not take in time stays on disk for the next start. */
  async stop(): Promise<void> {
    for (const loop of Object.values(this.#loops)) loop.stop();
    await within(FLUSH_DEADLINE_MS, this.#flush()).catch((error: Error) => this.#report('write', error));
    this.#backlog.close();
    await this.#store.stop();
  }

  get #isCounting(): boolean {
    return this.#counts !== undefined && this.config.catalog.enabled && !isPartial(this.config);
  }

  #loop(task: string, step: () => Promise<number>): Loop {
    return new Loop(
      async () => (this.config.catalog.enabled ? step() : MAX_PAUSE_MS),
      (error) => this.#report(task, error),
    );
  }

  async #flush(): Promise<void> {
    await this.#loops.write.idle();
    while (this.#backlog.size > 0) await this.#writeNext();
    if (this.#store.started) await this.#store.call('close');
  }

  #writeNext(): Promise<void> {
    return this.#backlog.writeNext(async (entries) => {
      const store = this.#store;
      const news = await store.call('writeEntries', entries, this.config.catalog.max_versions, store.horizon());
      this.#metrics.written.inc(entries.length);
      // The next round makes up for a refusal.
      await this.#announcer.send(entries[0]!.dataid, news);
    });
  }

  async #write(): Promise<number> {
    try {
      await this.#writeNext();
    } catch (error) {
      // The outage may outlast this process.
      this.#backlog.save();
      throw error;
    }
    if (this.#backlog.size > 0) return 0;
    for (const dataid of this.#backlog.takeIncomplete()) this.#resend(dataid);
    this.#loops.count.wake();
    return MAX_PAUSE_MS;
  }

  async #count(): Promise<number> {
    this.#counts = await this.#store.call('countTenants', this.#store.horizon().contestedSinceMs);
    return COUNT_INTERVAL_MS;
  }

  async #sweep(): Promise<number> {
    await sweep(this.#store);
    this.#loops.count.wake();
    return Math.min(MAX_PAUSE_MS, this.config.catalog.retention / 4);
  }

  /** Counts every failure, but logs the same one only once in a while. */
  #report(task: string, { message }: Error): void {
    this.#metrics.failures.inc({ task });
    const nowMs = this.#store.now();
    for (const [logged, atMs] of this.#loggedAtMs) if (nowMs - atMs >= LOG_INTERVAL_MS) this.#loggedAtMs.delete(logged);
    if (this.#loggedAtMs.has(message)) return;
    this.#loggedAtMs.set(message, nowMs);
    this.#logger.error({ task, error: message, pending: this.#backlog.size }, 'catalog: a task failed');
  }
}
