import { upsert } from '../../db/bulk.ts';
import { exportDue } from '../export/progress.ts';
import type { Settings } from '../settings.ts';
import { readMessage, type Message, type Tally } from '../shuffle/message.ts';
import { post } from '../store/outbox.ts';
import { advance, readRange, type Claim, type Seat } from '../store/partitions.ts';
import type { Db, RangeRow } from '../store/schema.ts';
import { newRound, type Round } from './round.ts';
import { RuleBuffer } from './rule-buffer.ts';

/** What a round has committed. */
export interface RoundReport {
  tallies: { dataid: number; rule: string; tally: Tally }[];
  rows: number;
  letters: number;
  prepareMs: number;
  executeMs: number;
}

export interface PartitionHost {
  readonly settings: Settings;
  now(): number;
  /** Input series that this collector follows for a DataID, in all its partitions. */
  inputsOf(dataid: number): number;
  onRound(report: RoundReport): void;
}

const FIRST_ROUND_MS = 5000;
/** A round comes early once about this much waits in memory. */
const MAX_WAITING_BYTES = 64 * 1024 * 1024;
const RULE_IDLE_MS = 10 * 60_000;

/**
 * L2 for one partition, for as long as one claim lasts. Rows, baselines, the ranges seen and the offset are written
 * together or not at all. Any failure ends the claim and voids what is in memory; the next claim gets it all again.
 */
export class Partition {
  readonly seat: Seat;
  /** Where to read on from: the offset after the last message received, or at first, written. */
  nextOffset: number | undefined;
  isOver = false;
  /** Resolves when the claim ends: with the cause, or with nothing after `release`. */
  readonly over: Promise<Error | undefined>;
  readonly #db: Db;
  readonly #host: PartitionHost;
  readonly #purgedMs: ReadonlyMap<number, number>;
  /** By DataID and revision. */
  readonly #buffers = new Map<number, Map<string, RuleBuffer>>();
  readonly #ranges = new Map<string, RangeRow>();
  readonly #changedRanges = new Set<RangeRow>();
  readonly #end: (cause: Error | undefined) => void;
  #version: number;
  #writtenOffset: number | undefined;
  #written = settledQuietly();
  #queue: Promise<unknown> = Promise.resolve();
  #timer: NodeJS.Timeout | undefined;
  #waitingBytes = 0;
  /** The latest receipt among the messages since the last round, which shows how far behind the input is. */
  #receivedMs: number | undefined;
  #exportDueMs = 0;

  constructor(db: Db, seat: Seat, { version, nextOffset, purgedMs }: Claim, host: PartitionHost) {
    this.#db = db;
    this.seat = seat;
    this.#host = host;
    this.#version = version;
    this.#purgedMs = purgedMs;
    this.nextOffset = this.#writtenOffset = nextOffset;
    ({ promise: this.over, resolve: this.#end } = Promise.withResolvers<Error | undefined>());
    this.hasten();
  }

  inputsOf(dataid: number): number {
    return (
      this.#buffers
        .get(dataid)
        ?.values()
        .reduce((sum, { inputs }) => sum + inputs.size, 0) ?? 0
    );
  }

  /** Takes messages in the order in which they were sent. Await it before the next call. */
  receive(messages: readonly Buffer[], nextOffset?: number): Promise<void> {
    return this.#inTurn(async () => {
      for (const bytes of messages) await this.#apply(readMessage(bytes));
      this.nextOffset = nextOffset ?? this.nextOffset;
      if (this.#waitingBytes > MAX_WAITING_BYTES) await this.#write();
    });
  }

  /** Resolves once all that has been received is written. */
  written(): Promise<void> {
    return this.#written.promise;
  }

  /** Runs a round now. */
  persist(): Promise<void> {
    return this.#inTurn(async () => {
      const completeMs = this.#receivedMs ?? this.#host.now();
      await this.#write();
      while (completeMs >= this.#exportDueMs && !this.isOver) {
        const round = this.#newRound();
        const dueMs = await exportDue(round, this.seat, completeMs);
        if (dueMs === undefined) await this.#execute(round, [], 0);
        else this.#exportDueMs = dueMs;
      }
    });
  }

  /** Brings the next round forward, as at the start, or when the interval has changed. */
  hasten(): void {
    this.#exportDueMs = 0;
    this.#schedule(Math.min(FIRST_ROUND_MS, this.#host.settings.persist_interval / 2));
  }

  /** Gives up the claim, and all that is not written. */
  release(cause?: Error): void {
    if (this.isOver) return;
    this.isOver = true;
    clearTimeout(this.#timer);
    this.#written.reject(cause ?? new Error(`partition ${this.seat.index} was given up`));
    this.#end(cause);
  }

  #schedule(delayMs: number): void {
    clearTimeout(this.#timer);
    if (this.isOver) return;
    const again = (): void => this.#schedule(this.#host.settings.persist_interval);
    this.#timer = setTimeout(() => void this.persist().then(again, again), delayMs);
  }

  #inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.#queue.then(() => (this.isOver ? this.#written.promise : work()));
    this.#queue = done.catch((error: Error) => this.release(error));
    return done;
  }

  async #apply(message: Message): Promise<void> {
    const { rule, spool, until, part, partitions, receivedMs } = message;
    const { dataid } = rule;
    if (partitions !== this.seat.count) {
      throw new Error(`a message was shuffled among ${partitions} partitions, but there are now ${this.seat.count}`);
    }
    const range = this.#ranges.get(`${spool} ${dataid}`) ?? (await readRange(this.#db, this.seat, spool, dataid));
    this.#ranges.set(`${spool} ${dataid}`, range);
    const isRepeat = until < range.until_sequence || (until === range.until_sequence && part <= range.part);
    if (isRepeat || receivedMs <= (this.#purgedMs.get(dataid) ?? 0)) return;

    const { settings } = this.#host;
    const nowMs = this.#host.now();
    this.#changedRanges.add(Object.assign(range, { until_sequence: until, part, seen_ms: nowMs }));
    this.#receivedMs = Math.max(this.#receivedMs ?? 0, receivedMs);
    const buffers = this.#buffers.get(dataid) ?? new Map<string, RuleBuffer>();
    const buffer = buffers.get(rule.revision) ?? (await RuleBuffer.open(this.#db, rule));
    this.#buffers.set(dataid, buffers.set(rule.revision, buffer));
    const room = (): number => settings.max_inputs_per_dataid - this.#host.inputsOf(dataid);
    this.#waitingBytes += await buffer.apply(this.#db, message, settings, nowMs, room);
  }

  #newRound(): Round {
    return newRound(this.#db, this.#host.settings, this.#host.now());
  }

  async #write(): Promise<void> {
    const startMs = performance.now();
    const round = this.#newRound();
    const buffers = [...this.#buffers.values()].flatMap((own) => [...own.values()]);
    buffers.sort(
      ({ rule: left }, { rule: right }) => left.dataid - right.dataid || (left.revision < right.revision ? -1 : 1),
    );
    for (const buffer of buffers) await buffer.prepare(round);
    const ranges = [...this.#changedRanges];
    if (ranges.length > 0)
      round.writes.push((db) => upsert(db, 'rollup_ranges', ['partition_id', 'spool', 'dataid'], ranges));
    // In one order everywhere, so that two partitions' rounds cannot wait for each other.
    for (const buffer of buffers) round.writes.push(...buffer.registration(round));

    const tallies = buffers.map(({ rule, tally }) => ({ dataid: rule.dataid, rule: rule.name, tally }));
    await this.#execute(round, tallies, performance.now() - startMs);

    for (const buffer of buffers) {
      buffer.tally = {};
      if (round.nowMs - buffer.usedMs > RULE_IDLE_MS)
        this.#buffers.get(buffer.rule.dataid)!.delete(buffer.rule.revision);
    }
    if (round.rowsWritten > 0 && buffers.some(({ rule }) => rule.export.length > 0)) this.#exportDueMs = 0;
    this.#changedRanges.clear();
    this.#waitingBytes = 0;
    this.#receivedMs = undefined;
    if (this.isOver) return;
    this.#written.resolve();
    this.#written = settledQuietly();
  }

  async #execute(
    { writes, letters, rowsWritten, nowMs }: Round,
    tallies: RoundReport['tallies'],
    prepareMs: number,
  ): Promise<void> {
    if (writes.length === 0 && this.nextOffset === this.#writtenOffset) return;
    const startMs = performance.now();
    await this.#db.transaction().execute(async (transaction) => {
      await advance(transaction, this.seat, this.#version, this.nextOffset);
      await post(transaction, this.seat, this.#version, letters, nowMs);
      for (const write of writes) await write(transaction);
    });
    this.#version++;
    this.#writtenOffset = this.nextOffset;
    const executeMs = performance.now() - startMs;
    this.#host.onRound({ tallies, rows: rowsWritten, letters: letters.length, prepareMs, executeMs });
  }
}

/** Nobody need be waiting when it is rejected. */
function settledQuietly(): PromiseWithResolvers<void> {
  const resolvers = Promise.withResolvers<void>();
  resolvers.promise.catch(() => {});
  return resolvers;
}
