import type { Logger } from 'pino';
import { Counter, Gauge, Histogram, type Registry } from 'prom-client';
import { LIMIT_REASONS, type RollupStatus, type SkipReason } from '../../contract/rollup-answers.ts';
import type { RoundReport } from './l2/partition.ts';
import type { Rule } from './rules/rule.ts';
import { addTo } from './shuffle/message.ts';

/** Senders may report less often than rounds are written, so one quiet round does not end a throttling. */
const THROTTLED_FOR_MS = 120_000;
const LOG_INTERVAL_MS = 60_000;

export type Task = 'read' | 'round' | 'query' | 'sweep' | `export ${string}`;

interface Seen {
  skipped: RollupStatus['skipped'];
  throttled?: { reason: RollupStatus['throttled']; untilMs: number };
}

/** What the engine has done, as metrics, logs and status. Points are counted when their round is written. */
export class Report {
  readonly shuffledBytes: Counter;
  readonly letters: Counter;
  readonly #matched: Counter;
  readonly #skipped: Counter;
  readonly #late: Counter;
  readonly #rows: Counter;
  readonly #failures: Counter;
  readonly #roundSeconds: Histogram;
  readonly #logger: Logger;
  readonly #seen = new Map<string, Seen>();
  readonly #errors = new Map<Task, string>();
  readonly #loggedMs = new Map<string, number>();

  constructor(logger: Logger, registry: Registry, lagSeconds: () => number) {
    const registers = [registry];
    const counter = (name: string, help: string, ...labelNames: string[]): Counter =>
      new Counter({ name: `metricmeta_rollup_${name}_total`, help, labelNames, registers });
    this.#logger = logger;
    this.#matched = counter('matched_points', 'Points, spans and log records that a rule matched.', 'dataid', 'rule');
    this.#skipped = counter('skipped_points', 'Matched points that are in no row.', 'dataid', 'rule', 'reason');
    this.#late = counter('late_rows', 'Changes to minutes that had already been exported.', 'dataid', 'rule');
    this.#rows = counter('written_rows', 'Minute, hour and day rows written.');
    this.#failures = counter('failures', 'Tasks that failed, and will be tried again.', 'task');
    this.shuffledBytes = counter('shuffled_bytes', 'Bytes of messages sent through the shuffle.');
    this.letters = counter('export_batches', 'Batches of exported series: sent, refused or expired.', 'outcome');
    this.#roundSeconds = new Histogram({
      name: 'metricmeta_rollup_round_seconds',
      help: 'Time that a round took to prepare and to execute.',
      labelNames: ['phase'],
      buckets: [0.01, 0.1, 1, 5, 25],
      registers,
    });
    const lag: Gauge = new Gauge({
      name: 'metricmeta_rollup_lag_seconds',
      help: 'Age of the oldest input that still waits in the spool for roll-ups.',
      registers,
      collect: () => lag.set(lagSeconds()),
    });
  }

  noteRound({ tallies, rows, prepareMs, executeMs }: RoundReport): void {
    this.succeed('round');
    this.#rows.inc(rows);
    this.#roundSeconds.observe({ phase: 'prepare' }, prepareMs / 1000);
    this.#roundSeconds.observe({ phase: 'execute' }, executeMs / 1000);
    for (const { dataid, rule, tally } of tallies) {
      const { matched = 0, late = 0, ...skipped } = tally;
      const seen = this.#seen.getOrInsert(`${dataid} ${rule}`, { skipped: {} });
      this.#matched.inc({ dataid, rule }, matched);
      if (late > 0) this.#late.inc({ dataid, rule }, late);
      for (const [reason, count] of Object.entries(skipped) as [SkipReason, number][]) {
        this.#skipped.inc({ dataid, rule, reason }, count);
        addTo(seen.skipped, reason, count);
      }
      const reason = LIMIT_REASONS.find((limit) => limit in skipped);
      if (reason !== undefined) seen.throttled = { reason, untilMs: performance.now() + THROTTLED_FOR_MS };
    }
  }

  /** Counts every failure, but logs the same one only once in a while. */
  fail(task: Task, message: string): void {
    this.#failures.inc({ task });
    this.#errors.set(task, message);
    const nowMs = performance.now();
    for (const [logged, atMs] of this.#loggedMs) if (nowMs - atMs >= LOG_INTERVAL_MS) this.#loggedMs.delete(logged);
    if (this.#loggedMs.has(message)) return;
    this.#loggedMs.set(message, nowMs);
    this.#logger.error({ task, error: message }, 'roll-ups: a task failed');
  }

  succeed(task: Task): void {
    this.#errors.delete(task);
  }

  /** Tenants read this, so it leaves the cause, which may name hosts and users, to the log. */
  statusOf({ dataid, name, revision, export: targets }: Rule, setUp: readonly string[]): RollupStatus {
    const { skipped = {}, throttled } = this.#seen.get(`${dataid} ${name}`) ?? {};
    const missing = targets.find((target) => !setUp.includes(target));
    const failing = targets.find((target) => this.#errors.has(`export ${target}`));
    const errors = [
      (this.#errors.has('read') || this.#errors.has('round')) && "rows cannot be written; the collector's log says why",
      missing && `the export to ${missing} is not set up in the collector's config`,
      failing && `the export to ${failing} is failing; the collector's log says why`,
    ];
    const isThrottled = throttled !== undefined && throttled.untilMs > performance.now();
    return {
      name,
      revision,
      error: errors.find(Boolean) || undefined,
      throttled: isThrottled ? throttled.reason : undefined,
      skipped,
    };
  }
}
