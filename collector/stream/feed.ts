import type { Log } from '../spool/log.ts';
import type { Spool } from '../spool/spool.ts';
import type { Backlog, Kept } from './l1/sender.ts';
import type { Plans } from './plans.ts';

/** The roll-ups' name among the spool's readers. No backend's name may start with `_`. */
export const READER = '_rollups';

/** The main thread's side of reading the spool: says what waits, and moves the cursors once it is kept. */
export class Feed {
  readonly #spool: Spool;
  readonly #plans: Plans;
  readonly #completeMs = new Map<number, number>();
  readonly #startedMs = Date.now();

  constructor(spool: Spool, plans: Plans) {
    this.#spool = spool;
    this.#plans = plans;
  }

  cursorOf(dataid: number): number {
    return this.#spool.logOf(dataid).positionOf(READER).sequence;
  }

  /** Records are synced first: were one lost in a power cut after it was counted, its successor would seem a repeat. */
  async backlogs(): Promise<Backlog[]> {
    const waiting = [...this.#spool.logs].flatMap((log) => {
      const { dataid, end } = log;
      const cursor = log.positionOf(READER);
      const plans = this.#plans.of(dataid, cursor.sequence);
      if (plans.length === 0)
        log.advance(READER, end, { delivered: end.samples - cursor.samples, dropReason: 'damaged' });
      if (!isWaiting(log)) this.#completeMs.set(dataid, Date.now());
      return isWaiting(log) ? [{ dataid, cursor, end, plans }] : [];
    });
    await Promise.all(waiting.map(({ dataid }) => this.#spool.logOf(dataid).syncRecords()));
    return waiting;
  }

  keep({ dataid, end, samples, receivedMs }: Kept): void {
    const log = this.#spool.logOf(dataid);
    const delivered = Math.min(samples, end.samples - log.positionOf(READER).samples);
    log.advance(READER, end, { delivered, dropReason: 'damaged' });
    this.#completeMs.set(dataid, Math.max(receivedMs, this.#completeMs.get(dataid) ?? 0));
  }

  /** Everything that was received before this moment is kept. */
  completeUntilMs(dataid: number): number {
    return isWaiting(this.#spool.logOf(dataid)) ? (this.#completeMs.get(dataid) ?? 0) : Date.now();
  }

  lagSeconds(): number {
    const nowMs = Date.now();
    const times = Array.from(this.#spool.logs, ({ dataid }) => this.completeUntilMs(dataid) || this.#startedMs);
    return (nowMs - Math.min(nowMs, ...times)) / 1000;
  }
}

function isWaiting(log: Log): boolean {
  return log.positionOf(READER).sequence < log.end.sequence;
}
