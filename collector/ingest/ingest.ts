import { Counter, type Registry } from 'prom-client';
import type { Limits } from '../../contract/config.ts';
import type { Batch } from '../batch/batch.ts';
import { BatchBuilder, type BuiltBatch } from '../batch/builder.ts';
import { decodeBatch, withholdAll } from '../batch/codec.ts';
import type { Rejected } from '../batch/rejection.ts';
import { orderIfNeeded } from '../batch/time-order.ts';
import type { Observer } from '../metadata/observer.ts';
import { RecordKind } from '../spool/record.ts';
import type { Spool } from '../spool/spool.ts';
import type { Tenant } from '../tenants/tenant.ts';
import type { Sender } from '../tenants/tenants.ts';
import { RequestError } from '../wire/request-error.ts';
import { EventIngest } from './events.ts';
import { observe } from './observe.ts';
import { screen } from './screen.ts';

export interface IngestDependencies {
  spool: Spool;
  metadata: { observerFor(dataid: number): Observer | undefined };
  registry: Registry;
  limits: () => Limits;
}

/** What became of one Batch. */
export interface Receipt {
  samples: number;
  /** Points that were left out, by cause. */
  rejected: Rejected[];
}

export interface AcceptOptions {
  /** One bad point refuses them all. */
  isWhole?: boolean;
  /** Sees what was kept, which is valid only during the call. */
  onKept?: (batch: Batch) => void;
}

const NO_LIMITS = { max_labels: 2 ** 30, max_label_value_bytes: 2 ** 30, max_batch_bytes: 2 ** 30 };

/** The one way in: applies a tenant's limits to a Batch, spools it, and shows it to the metadata pipeline. */
export class Ingest {
  /** Receivers fill this, inside `accept`. */
  readonly builder = new BatchBuilder();
  readonly events: EventIngest;
  /** Set by the roll-ups. Given a DataID's Batch, says which of its points backends must not get, if any. */
  withholding: (dataid: number, batch: Batch) => ((point: number) => boolean) | undefined = () => undefined;
  /** Set by the roll-ups. Whether backends get running totals in place of this tenant's deltas. */
  totalsDeltas: (tenant: Tenant) => boolean = () => false;
  readonly #dependencies: IngestDependencies;
  readonly #received: Counter;
  readonly #accepted: Counter;
  readonly #rejected: Counter;

  constructor(dependencies: IngestDependencies) {
    this.#dependencies = dependencies;
    this.events = new EventIngest(dependencies, (tenant) => this.checkAdmitted(tenant));
    const counter = (state: string, help: string, ...moreLabels: string[]): Counter =>
      new Counter({
        name: `metricmeta_${state}_samples_total`,
        help,
        labelNames: ['dataid', ...moreLabels],
        registers: [dependencies.registry],
      });
    this.#received = counter('received', 'Samples in requests that could be read: accepted plus rejected.');
    this.#accepted = counter('accepted', 'Samples written to the spool.');
    this.#rejected = counter('rejected', 'Samples refused, of which the sender was told.', 'reason');
  }

  /**
   * Runs `fill`, which must not await, and keeps what it added to the builder. Answer the sender once this resolves.
   * It rejects with a `RequestError` if nothing was kept.
   */
  async accept(sender: Sender, fill: () => void, options: AcceptOptions = {}): Promise<Receipt> {
    let receipt: Receipt;
    try {
      receipt = this.#take(sender, fill, options);
    } finally {
      this.builder.end();
    }
    await this.#dependencies.spool.settled(sender.tenant.dataid);
    return receipt;
  }

  /** Throws 429 while a tenant is over its rate, and 401 if it was removed while its request was arriving. */
  checkAdmitted(tenant: Tenant): void {
    if (tenant.isRemoved) throw new RequestError(401, 'the token has been revoked', { reason: 'revoked' });
    const waitSec = tenant.rate?.waitSec(performance.now()) ?? 0;
    if (waitSec === 0) return;
    const message = `DataID ${tenant.dataid} is over ${tenant.rate!.perSecond} samples a second (limits.samples_per_second)`;
    throw new RequestError(429, message, { reason: 'rate_limit', retryAfterSec: waitSec });
  }

  /** For the `descriptor_mismatch` count of a protocol whose descriptions do not line up with its samples. */
  skipDescriptions(tenant: Tenant, count: number): void {
    this.#dependencies.metadata.observerFor(tenant.dataid)?.skip('descriptor_mismatch', count);
  }

  /** Spools the collector's own series for a tenant's backends, past its limits. With `isObserved` they get entries. */
  inject(dataid: number, fill: () => void, { isObserved = false } = {}): void {
    const receivedMs = Date.now();
    const limits = { ...this.#dependencies.limits(), ...NO_LIMITS };
    this.builder.begin({ dataid, receivedMs, utf8Names: true, token: '', limits });
    fill();
    const { batch, encoded } = this.#buildInOrder(this.builder.build());
    if (batch.samples === 0) return;
    this.#dependencies.spool.append(dataid, {
      kind: RecordKind.OwnMetrics,
      samples: batch.samples,
      receivedMs,
      payload: encoded,
    });
    this.#countAccepted(dataid, batch.samples);
    const observer = isObserved ? this.#dependencies.metadata.observerFor(dataid) : undefined;
    if (observer !== undefined) observe(batch, dataid, observer);
  }

  #take({ tenant, token }: Sender, fill: () => void, { isWhole, onKept }: AcceptOptions): Receipt {
    const { spool, metadata, limits } = this.#dependencies;
    const { builder } = this;
    const { dataid } = tenant;
    const receivedMs = Date.now();
    builder.begin({ dataid, receivedMs, utf8Names: tenant.settings.utf8_names, token, limits: limits() });
    fill();
    let built = builder.build();

    try {
      const [firstRejected] = builder.rejected.values();
      if (isWhole && firstRejected !== undefined) throw new RequestError(400, firstRejected.message);
      this.checkAdmitted(tenant);
      const kept = screen(built.batch, tenant, builder);
      built = this.#buildInOrder(kept === undefined ? built : builder.select(kept));
      built = this.#withhold(dataid, built);
      const { samples } = built.batch;
      if (samples > 0) spool.append(dataid, { kind: RecordKind.Metrics, samples, receivedMs, payload: built.encoded });
    } catch (error) {
      const { reason, message } =
        error instanceof RequestError ? error : { reason: 'error', message: 'internal error' };
      this.#countRejected(tenant, { reason, message, samples: built.batch.samples });
      throw error;
    } finally {
      for (const rejected of builder.rejected.values()) this.#countRejected(tenant, rejected);
    }

    const { batch } = built;
    tenant.rate?.take(batch.samples);
    this.#countAccepted(dataid, batch.samples);
    const observer = metadata.observerFor(dataid);
    if (observer !== undefined) observe(batch, dataid, observer, this.totalsDeltas(tenant));
    onKept?.(batch);
    return { samples: batch.samples, rejected: [...builder.rejected.values()] };
  }

  #buildInOrder(built: BuiltBatch): BuiltBatch {
    const order = orderIfNeeded(built.batch);
    return order === undefined ? built : this.builder.select(order);
  }

  #withhold(dataid: number, built: BuiltBatch): BuiltBatch {
    const isWithheld = this.withholding(dataid, built.batch);
    if (isWithheld === undefined) return built;
    const points = built.batch.forwardedPoints;
    let count = 0;
    for (let point = 0; point < points; point++) count += Number(isWithheld(point));
    if (count === 0) return built;
    if (count === points) return { batch: decodeBatch(withholdAll(built.encoded)), encoded: built.encoded };

    const forwarded: number[] = [];
    const withheld: number[] = [];
    for (let point = 0; point < points; point++) (isWithheld(point) ? withheld : forwarded).push(point);
    return this.builder.select(forwarded, withheld);
  }

  #countAccepted(dataid: number, samples: number): void {
    this.#received.inc({ dataid }, samples);
    this.#accepted.inc({ dataid }, samples);
  }

  #countRejected(tenant: Tenant, { reason, message, samples }: Omit<Rejected, 'points'>): void {
    this.#received.inc({ dataid: tenant.dataid }, samples);
    this.#rejected.inc({ dataid: tenant.dataid, reason }, samples);
    tenant.noteRefusal('collector', reason, message);
  }
}
