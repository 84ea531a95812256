import { setTimeout as sleep } from 'node:timers/promises';
import { anyGlob } from '../../contract/globs.ts';
import type { TenantSettings } from '../../contract/settings.ts';
import type { Entry } from '../metadata/entry.ts';
import type { StoreClient } from './store-client.ts';
import type { News } from './store/write.ts';

/**
 * Sends entries of one DataID to its backends: `live` as metadata and `metricmeta_info`, `retired` as stale markers.
 * It throws if they were not taken.
 */
export type Announce = (dataid: number, live: Entry[], retired: Entry[]) => void | Promise<void>;

/** Leaves the collector free for samples, and still sends a million entries in about a minute. */
const ENTRIES_PER_MS = 20;
const MAX_POLL_MS = 5000;

/** Keeps every live entry present in its tenant's backends. */
export class Announcer {
  readonly #store: StoreClient;
  readonly #announce: Announce;
  readonly #onRefusal: (error: Error) => void;
  #tenants = new Map<number, TenantSettings>();
  #backends = '';
  /** Rounds that began before this collector, or its backends, are repeated at once. */
  #freshSinceMs = 0;

  constructor(store: StoreClient, announce: Announce, onRefusal: (error: Error) => void) {
    this.#store = store;
    this.#announce = announce;
    this.#onRefusal = onRefusal;
  }

  configure(tenants: Map<number, TenantSettings>): void {
    const { catalog, remote_write: backends } = this.#store.config;
    const isOn = catalog.enabled && catalog.announce && backends.length > 0;
    this.#tenants = new Map([...tenants].filter(([, tenant]) => isOn && !tenant.blocked && !tenant.suspend));
    const urls = backends.map(({ url }) => url).join(' ');
    if (urls !== this.#backends) this.#freshSinceMs = this.#store.now();
    this.#backends = urls;
  }

  /** Whether the backends' queue took them. */
  async send(dataid: number, { live, retired }: News): Promise<boolean> {
    const tenant = this.#tenants.get(dataid);
    if (tenant === undefined) return true;
    const isBlocked = anyGlob(tenant.blocked_metrics);
    const allowed = live.filter(({ metric, name }) => !isBlocked(metric) && !isBlocked(name));
    try {
      if (allowed.length + retired.length > 0) await this.#announce(dataid, allowed, retired);
      return true;
    } catch (error) {
      this.#onRefusal(error as Error);
      return false;
    }
  }

  /** Sends one page for each DataID that is due, and gives the pause before the next call. */
  async step(): Promise<number> {
    const store = this.#store;
    const intervalMs = store.config.catalog.announce_interval;
    const pollMs = Math.min(MAX_POLL_MS, intervalMs / 4);
    if (this.#tenants.size === 0) return pollMs;

    const dueBeforeMs = Math.max(store.now() - intervalMs, this.#freshSinceMs);
    const due = (await store.call('dueTenants', dueBeforeMs, store.horizon())).filter((id) => this.#tenants.has(id));
    for (const dataid of due) {
      const page = await store.call('claimPage', dataid, dueBeforeMs, store.horizon());
      if (page === undefined) continue;
      const live = JSON.parse(page.entriesJson) as Entry[];
      // A refused page stays claimed for a while, and is then due again.
      if (!(await this.send(dataid, { live, retired: [] }))) continue;
      await store.call('finishPage', dataid, page.after);
      await sleep(live.length / ENTRIES_PER_MS);
    }
    return due.length > 0 ? 0 : pollMs;
  }
}
