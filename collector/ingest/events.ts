import { Counter, type Registry } from 'prom-client';
import type { Limits } from '../../contract/config.ts';
import { BatchBuilder } from '../batch/builder.ts';
import { maskToken } from '../batch/event-text.ts';
import { EventsEncoder, type EventSource } from '../batch/events.ts';
import type { Rejected } from '../batch/rejection.ts';
import { RecordKind } from '../spool/record.ts';
import type { Spool } from '../spool/spool.ts';
import type { Tenant } from '../tenants/tenant.ts';
import type { Sender } from '../tenants/tenants.ts';
import { RequestError } from '../wire/request-error.ts';

interface Dependencies {
  spool: Spool;
  registry: Registry;
  limits: () => Limits;
}

/** One request's spans or log records. Neither function may await. */
export interface EventFeed {
  source: EventSource;
  /** Adds them to the builder and the encoder. */
  fill(): void;
  /** How many there are, if they are refused unread. */
  count(): number;
}

const RECORD_KINDS = { spans: RecordKind.Spans, logs: RecordKind.Logs };

/** The way in for spans and log records. They feed rules only, and each counts as a sample towards a tenant's rate. */
export class EventIngest {
  readonly builder = new BatchBuilder();
  readonly encoder = new EventsEncoder();
  /** Set by the roll-ups: whether a rule of this DataID reads this source. */
  isWanted: (dataid: number, source: EventSource) => boolean = () => false;
  readonly #dependencies: Dependencies;
  readonly #checkAdmitted: (tenant: Tenant) => void;
  readonly #accepted: Counter;
  readonly #rejected: Counter;

  constructor(dependencies: Dependencies, checkAdmitted: (tenant: Tenant) => void) {
    this.#dependencies = dependencies;
    this.#checkAdmitted = checkAdmitted;
    this.#accepted = new Counter({
      name: 'metricmeta_accepted_events_total',
      help: 'Spans and log records written to the spool.',
      labelNames: ['dataid', 'source'],
      registers: [dependencies.registry],
    });
    this.#rejected = new Counter({
      name: 'metricmeta_rejected_events_total',
      help: 'Spans and log records refused, of which the sender was told.',
      labelNames: ['dataid', 'source', 'reason'],
      registers: [dependencies.registry],
    });
  }

  /** Resolves, with what was left out, once the rest is kept. Rejects with a `RequestError` if the sender may retry. */
  async accept(sender: Sender, feed: EventFeed): Promise<{ rejected: Rejected[] }> {
    const { dataid } = sender.tenant;
    const { source } = feed;
    const rejected = this.isWanted(dataid, source) ? this.#take(sender, feed) : withoutRule(dataid, feed);
    for (const cause of rejected) this.#countRejected(sender.tenant, source, cause);
    await this.#dependencies.spool.settled(dataid);
    return { rejected };
  }

  #take({ tenant, token }: Sender, feed: EventFeed): Rejected[] {
    const { spool, limits } = this.#dependencies;
    const { builder, encoder } = this;
    const { dataid } = tenant;
    const { source } = feed;
    const receivedMs = Date.now();
    try {
      this.#checkAdmitted(tenant);
      builder.begin({ dataid, receivedMs, utf8Names: tenant.settings.utf8_names, token, limits: limits() });
      encoder.begin();
      feed.fill();
      const { batch, encoded } = builder.build();
      maskToken(batch, token);
      // Backends pass over these records, so they add no samples to any reader's backlog.
      const record = { kind: RECORD_KINDS[source], samples: 0, receivedMs, payload: encoder.finish(encoded) };
      if (batch.samples > 0) spool.append(dataid, record);
      tenant.rate?.take(batch.samples);
      this.#accepted.inc({ dataid, source }, batch.samples);
      return [...builder.rejected.values()];
    } catch (error) {
      if (error instanceof RequestError && error.retryAfterSec !== undefined) {
        this.#countRejected(tenant, source, { reason: error.reason, message: error.message, points: feed.count() });
      }
      throw error;
    } finally {
      builder.end();
    }
  }

  #countRejected(tenant: Tenant, source: EventSource, { reason, message, points }: Omit<Rejected, 'samples'>): void {
    this.#rejected.inc({ dataid: tenant.dataid, source, reason }, points);
    tenant.noteRefusal('collector', reason, message);
  }
}

function withoutRule(dataid: number, feed: EventFeed): Rejected[] {
  const points = feed.count();
  const message = `no roll-up rule of DataID ${dataid} reads ${feed.source}, and nothing else keeps them`;
  return points === 0 ? [] : [{ reason: 'no_rule', message, points, samples: points }];
}
