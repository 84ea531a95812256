import { sql } from 'kysely';
import type { GroupDb } from './schema.ts';

/** Everything that any collector received before `untilMs` lies before these offsets. */
interface Mark {
  untilMs: number;
  ends: number[];
}

const MAX_MARKS = 256;

/** Finds the time of receipt up to which the input of every collector is in written rows. */
export class Watermark {
  readonly #spool: string;
  readonly #absenceMs: number;
  #marks: Mark[] = [];
  #completeMs = 0;
  /** Since when the database has been answering. Until then, others could not check in either. */
  #heardSinceMs: number | undefined;

  constructor(spool: string, absenceMs: number) {
    this.#spool = spool;
    this.#absenceMs = absenceMs;
  }

  /** Tells the others how far this spool has been sent, even while Kafka is down. Gives 0 until it is known. */
  async advance(db: GroupDb, sentUntilMs: number, endOffsets: () => Promise<number[]>): Promise<number> {
    const untilMs = await this.#checkIn(db, sentUntilMs).catch((error: unknown) => {
      this.#heardSinceMs = undefined;
      throw error;
    });
    this.#marks.push({ untilMs, ends: await endOffsets() });
    if (this.#marks.length > MAX_MARKS) this.#marks = this.#marks.filter((_, at) => at % 2 === 0);

    const rows = await db.selectFrom('rollup_partitions').select(['id', 'next_offset']).execute();
    const written = new Map(rows.map(({ id, next_offset }) => [id, next_offset]));
    const at = this.#marks.findLastIndex(({ ends }) => ends.every((end, index) => end <= (written.get(index) ?? 0)));
    for (const mark of this.#marks.splice(0, at + 1)) this.#completeMs = Math.max(this.#completeMs, mark.untilMs);
    return this.#completeMs;
  }

  /** For a collector that stops with nothing left to send. */
  async checkOut(db: GroupDb): Promise<void> {
    await db.deleteFrom('kafka_senders').where('spool', '=', this.#spool).execute();
  }

  async #checkIn(db: GroupDb, sentUntilMs: number): Promise<number> {
    const news = { sent_until_ms: Math.floor(sentUntilMs), seen_at: sql<Date>`now()` };
    await db
      .insertInto('kafka_senders')
      .values({ spool: this.#spool, ...news })
      .onConflict((conflict) => conflict.column('spool').doUpdateSet(news))
      .execute();
    this.#heardSinceMs ??= performance.now();
    if (performance.now() - this.#heardSinceMs > this.#absenceMs) {
      const longAgo = sql<Date>`now() - make_interval(secs => ${this.#absenceMs / 1000})`;
      await db.deleteFrom('kafka_senders').where('seen_at', '<', longAgo).execute();
    }
    const senders = await db.selectFrom('kafka_senders').select('sent_until_ms').execute();
    return Math.min(sentUntilMs, ...senders.map((sender) => sender.sent_until_ms));
  }
}
