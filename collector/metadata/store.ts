import { isDeepStrictEqual } from 'node:util';
import { ExportBatch } from './batch.ts';
import type { Clock } from './clock.ts';
import { QUEUED } from './fingerprints.ts';
import type { RoundListener } from './handover.ts';
import type { Throttle } from './refusals.ts';
import type { Limits, Policy } from './settings.ts';
import { Shared } from './shared.ts';
import type { DropReason, Stats } from './stats.ts';
import { TenantStore } from './tenant-store.ts';

export interface Usage {
  documented: number;
  quotaUsed: number;
  filterUsed: number;
  throttle: Throttle | undefined;
}

/** A batch that has left the store. Exactly one of the two functions must be called before the next is taken. */
export interface Shipment {
  batch: ExportBatch;
  confirm(): void;
  restore(): void;
}

/** The stores of all DataIDs. */
export class Store {
  readonly #shared: Shared;
  readonly #tenants = new Map<number, TenantStore>();

  constructor(clock: Clock, limits: Limits, keySlots?: number) {
    this.#shared = new Shared(clock, limits, keySlots);
    this.#shared.filterBudget.maxBytes = limits.maxFilterBytes;
  }

  get limits(): Limits {
    return this.#shared.limits;
  }

  get stats(): Stats {
    return this.#shared.stats;
  }

  get pending(): number {
    return this.#tenants.values().reduce((sum, tenant) => sum + tenant.pending, 0);
  }

  get rememberedVersions(): number {
    return this.#tenants.values().reduce((sum, tenant) => sum + tenant.filter.versions, 0);
  }

  get hasSendable(): boolean {
    return this.#shared.queued > 0 && this.#tenants.values().some((tenant) => tenant.outbox.sendable > 0);
  }

  onQueued(listener: (queued: number) => void): void {
    this.#shared.onQueued = listener;
  }

  onRound(listener: RoundListener): void {
    this.#shared.handover.listen(listener);
  }

  setLimits(limits: Limits): void {
    if (isDeepStrictEqual(limits, this.limits)) return;
    this.#shared.limits = limits;
    this.#shared.filterBudget.maxBytes = limits.maxFilterBytes;
    for (const tenant of this.#tenants.values()) tenant.refusals.liftAll();
  }

  setPolicy(dataid: number, policy: Policy): void {
    const tenant = this.#tenants.get(dataid);
    if (tenant === undefined) this.#tenants.set(dataid, new TenantStore(this.#shared, dataid, policy));
    else tenant.setPolicy(policy);
  }

  remove(dataid: number, reason: DropReason = 'closed'): void {
    this.#tenants.get(dataid)?.discard(reason);
    this.#tenants.delete(dataid);
  }

  /** Forgets all about a DataID but its policy. */
  purge(dataid: number): void {
    const policy = this.#tenants.get(dataid)?.policy;
    this.remove(dataid);
    this.#shared.handover.withdraw((entry) => entry.dataid === dataid);
    if (policy !== undefined) this.setPolicy(dataid, policy);
  }

  /** A DataID's store, brought up to the present. */
  tenant(dataid: number): TenantStore | undefined {
    const tenant = this.#tenants.get(dataid);
    this.#shared.readClock();
    tenant?.advance();
    return tenant;
  }

  usage(dataid: number): Usage | undefined {
    const tenant = this.tenant(dataid);
    if (tenant === undefined) return undefined;
    const { filter, outbox, quota, refusals } = tenant;
    return {
      documented: filter.keys,
      quotaUsed: quota.used(this.#shared.nowMs, this.limits.quotaWindowMs),
      filterUsed: filter.used,
      throttle: outbox.size > 0 && outbox.sendable === 0 ? 'bloom_capacity' : refusals.throttle,
    };
  }

  clean(dataid?: number): void {
    this.stats.cleans++;
    if (dataid !== undefined) this.#tenants.get(dataid)?.clean();
    else for (const tenant of this.#tenants.values()) tenant.clean();
  }

  /** For a new outlet, which has none of what the old one confirmed. */
  forgetPublished(): void {
    for (const tenant of this.#tenants.values()) tenant.forgetPublished();
  }

  /** Ends the contests that are ripe. Yields after each contest, so that the caller can let requests through. */
  *ripen(): Generator<void> {
    const shared = this.#shared;
    shared.readClock();
    shared.strings.clear();
    for (const tenant of this.#tenants.values()) {
      tenant.advance();
      for (const [slot, contest] of tenant.debouncer.contests) {
        if (contest.isRipe(shared.nowMs, shared.limits, shared.keys.has(slot, QUEUED))) tenant.decide(slot, contest);
        yield;
      }
    }
  }

  /** Takes the next batch, shared evenly among the DataIDs, so that one's backlog does not delay another's entry. */
  take(isRemote: boolean): Shipment {
    const batch = new ExportBatch(this.limits, isRemote);
    const senders = [...this.#tenants.values()].filter(({ outbox }) => outbox.sendable > 0);
    // Smallest first: what they leave of their shares goes to the larger ones.
    senders.sort((a, b) => a.outbox.sendable - b.outbox.sendable);
    for (const [index, { outbox }] of senders.entries()) {
      outbox.take(Math.min(outbox.sendable, Math.ceil(batch.room / (senders.length - index))), batch);
    }
    return {
      batch,
      confirm: () => {
        this.#shared.readClock();
        this.stats.exported += batch.entries.length;
        for (const tenant of senders) {
          tenant.advance();
          tenant.outbox.confirm();
        }
      },
      restore: () => senders.forEach((tenant) => tenant.restore()),
    };
  }

  /** Refuses all that comes from now on. */
  close(): void {
    for (const tenant of this.#tenants.values()) tenant.close();
  }

  /** Ends every contest, ripe or not, and gives the listeners all that they lack. */
  releaseAll(): void {
    for (const tenant of this.#tenants.values()) {
      for (const [slot, contest] of tenant.debouncer.contests) tenant.decide(slot, contest);
    }
    this.#shared.handover.finish();
  }

  discardAll(): void {
    for (const tenant of this.#tenants.values()) tenant.discard('shutdown');
    this.#shared.strings.clear();
  }
}
