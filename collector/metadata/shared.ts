import type { Clock } from './clock.ts';
import type { Entry, ObservedEntry } from './entry.ts';
import { FilterBudget } from './filter.ts';
import { FingerprintTable } from './fingerprints.ts';
import { Handover } from './handover.ts';
import { Quota } from './quota.ts';
import type { Limits } from './settings.ts';
import { Stats } from './stats.ts';
import { StringPool } from './string-pool.ts';

/** 8 MiB, and 4 MiB more once many entries have been refused. Pages that are never written take no memory. */
const KEY_SLOTS = 2 ** 19;

/** What the stores of all DataIDs have in common. */
export class Shared {
  readonly clock: Clock;
  limits: Limits;
  /** Each key's last released version. */
  readonly keys: FingerprintTable;
  /** Refused versions. A table of their own, so that a flood of them evicts no key. */
  readonly refusals: FingerprintTable;
  readonly handover: Handover;
  readonly stats = new Stats();
  readonly strings = new StringPool();
  readonly quota = new Quota();
  readonly filterBudget = new FilterBudget();
  /** Entries in all outboxes. */
  queued = 0;
  /** Contests of all DataIDs, and the candidates in them. */
  contests = 0;
  candidates = 0;
  /** The clock's readings as of the last `readClock`. */
  nowMs = 0;
  wallMs = 0;
  /** Called with `queued` when an entry joins an outbox. */
  onQueued: (queued: number) => void = () => {};

  constructor(clock: Clock, limits: Limits, keySlots = KEY_SLOTS) {
    this.clock = clock;
    this.limits = limits;
    this.keys = new FingerprintTable(keySlots);
    this.refusals = new FingerprintTable(keySlots / 2);
    this.handover = new Handover(clock);
  }

  readClock(): void {
    this.nowMs = this.clock.nowMs();
    this.wallMs = this.clock.wallMs();
  }

  /** A copy that is fit to be kept for long, as seen now. */
  keep(entry: Entry): ObservedEntry {
    const { strings } = this;
    return {
      dataid: entry.dataid,
      scopeType: strings.share(entry.scopeType),
      scope: strings.share(entry.scope),
      metric: strings.share(entry.metric),
      name: strings.share(entry.name),
      description: entry.description ? strings.share(entry.description) : null,
      unit: entry.unit ? strings.share(entry.unit) : null,
      temporality: entry.temporality,
      intervalMs: entry.intervalMs,
      originalType: entry.originalType,
      type: entry.type,
      usage: entry.usage,
      observedAtMs: this.wallMs,
    };
  }
}
