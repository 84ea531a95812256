import type { Logger } from 'pino';
import { Counter, Gauge, type Registry } from 'prom-client';
import { Loop } from '../db/loop.ts';
import type { Report } from './report.ts';
import type { Gap } from './shuffle/kafka/claims.ts';

export interface GroupWatchOptions {
  /** Tells the group how far our spool has been sent, and gives how far everyone's rows are complete. */
  checkIn: () => Promise<number>;
  intervalMs: () => number;
  report: Report;
  logger: Logger;
  registry: Registry;
}

/** The main thread's view of the collectors that share Kafka. */
export class GroupWatch {
  /** What any collector received before this moment is in written rows. */
  completeUntilMs = 0;
  readonly loop: Loop;
  readonly #logger: Logger;
  readonly #gaps: Counter;
  readonly #expired: Counter;

  constructor({ checkIn, intervalMs, report, logger, registry }: GroupWatchOptions) {
    const registers = [registry];
    const startedMs = Date.now();
    this.#logger = logger;
    this.#gaps = new Counter({
      name: 'metricmeta_kafka_losses_total',
      help: 'Times that Kafka no longer had input that was still to be read: expired, truncated or deleted.',
      registers,
    });
    this.#expired = new Counter({
      name: 'metricmeta_kafka_expired_messages_total',
      help: 'Messages that Kafka expired before they were in rows.',
      registers,
    });
    const lag: Gauge = new Gauge({
      name: 'metricmeta_kafka_lag_seconds',
      help: 'Age of the oldest input, of any collector, that may not be in rows yet. Alarms wait for it.',
      registers,
      collect: () => lag.set((Date.now() - (this.completeUntilMs || startedMs)) / 1000),
    });

    let isFailing = false;
    const step = async (): Promise<number> => {
      this.completeUntilMs = Math.max(this.completeUntilMs, await checkIn());
      if (isFailing) report.succeed('round');
      isFailing = false;
      return intervalMs();
    };
    this.loop = new Loop(step, ({ message }) => {
      isFailing = true;
      report.fail('round', message);
    });
  }

  noteGap({ message, messages = 0 }: Gap): void {
    this.#gaps.inc();
    this.#expired.inc(messages);
    this.#logger.error({ loss: message }, 'roll-ups: input was lost in Kafka, so rows may be too low');
  }
}
