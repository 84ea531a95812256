import { sql } from 'kysely';
import type { KafkaConfig } from '../../contract/kafka-config.ts';
import type {
  RecordsAnswer,
  RecordsQuery,
  SeriesAnswer,
  SeriesQuery,
  TopAnswer,
  TopQuery,
} from '../../contract/rollup-answers.ts';
import type { ExportTarget } from '../../contract/rollup.ts';
import { isSqlite } from '../db/bulk.ts';
import { Database } from '../db/database.ts';
import type { Location } from '../db/location.ts';
import { shrinkSome } from '../db/shrink.ts';
import { RequestError } from '../wire/request-error.ts';
import { findBreaches, type AlarmTest, type Breaches } from './alarms/breaches.ts';
import { Sender, type Backlog, type Kept } from './l1/sender.ts';
import { Owner } from './l2/owner.ts';
import type { RoundReport } from './l2/partition.ts';
import type { Rule } from './rules/rule.ts';
import type { Settings } from './settings.ts';
import type { Gap } from './shuffle/kafka/claims.ts';
import type { KafkaShuffle } from './shuffle/kafka/shuffle.ts';
import type { Shuffle } from './shuffle/shuffle.ts';
import { gatherRows } from './store/gathering.ts';
import { settle, take, type OutboxKey, type Waiting } from './store/outbox.ts';
import { FencedError } from './store/partitions.ts';
import { findRecords, findSeries, findTop, listSeries, storedRules } from './store/queries.ts';
import { purge, sweep } from './store/retention.ts';
import type { Reading } from './store/scan.ts';
import { SCHEMA, type Db, type Tables } from './store/schema.ts';

/** Plain data, so that it can be handed to a worker thread. */
export interface EngineData {
  dataDir: string;
  spool: string;
  location: Location;
  settings: Settings;
  kafka?: KafkaConfig;
}

export type EngineEvent =
  | { type: 'kept'; kept: Kept[] }
  | { type: 'round'; report: RoundReport }
  | { type: 'gap'; gap: Gap }
  /** What was in memory is void, and will be read again. */
  | { type: 'loss'; message: string; isFenced: boolean };

export interface EngineOptions extends EngineData {
  shuffleFor: (owner: Owner, db: () => Promise<Db>) => Shuffle;
  emit: (event: EngineEvent) => void;
  now?: () => number;
}

/** Only an error's message leaves a worker, so a refusal that a reader should see is a result. */
export type Answer<Body> = { body: Body } | { status: number; refusal: string };

/** The chain, from the spool to the database, and the reads. It blocks its thread, so it belongs in a worker. */
export class Engine {
  readonly #database: Database<Tables>;
  readonly #owner: Owner;
  readonly #shuffle: Shuffle;
  readonly #sender: Sender;
  #gathering: AsyncGenerator<void> | undefined;
  #isDurable = false;

  constructor({ dataDir, spool, location, settings, shuffleFor, emit, now }: EngineOptions) {
    this.#database = new Database(location, SCHEMA);
    this.#owner = new Owner({
      db: () => this.#db(),
      settings,
      now,
      onRound: (report) => emit({ type: 'round', report }),
      onLoss: (error) => emit({ type: 'loss', message: error.message, isFenced: error instanceof FencedError }),
    });
    this.#shuffle = shuffleFor(this.#owner, () => this.#db());
    this.#sender = new Sender({
      dataDir,
      spool,
      shuffle: this.#shuffle,
      onKept: (kept) => emit({ type: 'kept', kept }),
    });
  }

  configure(settings: Settings): void {
    this.#owner.configure(settings);
  }

  /** Calls must not overlap. */
  async pass(backlogs: Backlog[]): Promise<{ bytes: number; hasMore: boolean }> {
    const result = await this.#sender.pass(backlogs);
    if (this.#sender.unkeptBytes > this.#owner.settings.maxUnkeptBytes) await this.persist();
    return result;
  }

  persist(): Promise<void> {
    return this.#owner.persist();
  }

  /** With Kafka only. */
  checkIn(sentUntilMs: number): Promise<number> {
    return (this.#shuffle as KafkaShuffle).checkIn(sentUntilMs);
  }

  /** With Kafka only. */
  publish(payload: string): Promise<string | undefined> {
    return (this.#shuffle as KafkaShuffle).publisher.publish(payload);
  }

  /** Only the owner of the first partition sweeps; any other says nothing. Gives how many letters expired. */
  async sweep(): Promise<number | undefined> {
    if (!this.#isCaretaker) return undefined;
    return sweep(await this.#db(), this.#owner.settings, this.#owner.now());
  }

  /** Does a short piece of `gatherRows`, and says whether there is more. As with `sweep`, any other says nothing. */
  async gather(): Promise<boolean | undefined> {
    if (!this.#isCaretaker) return (this.#gathering = undefined);
    const db = await this.#db();
    if (isSqlite(db) || !this.#owner.settings.gather_rows) return false;
    const gathering = this.#gathering ?? gatherRows(db, this.#owner.now());
    this.#gathering = undefined;
    if (!(await gathering.next()).done) this.#gathering = gathering;
    return this.#gathering !== undefined;
  }

  /** Says whether there is more space to give back. */
  async shrink(): Promise<boolean> {
    return this.#isCaretaker && shrinkSome(await this.#db());
  }

  async purge(dataid: number): Promise<void> {
    await purge(await this.#db(), dataid, this.#owner.now());
  }

  async takeLetters(target: ExportTarget, exceptDataids: number[]): Promise<Waiting[]> {
    return take(await this.#db(), target, this.#owner.seats, exceptDataids);
  }

  async settleLetters(target: ExportTarget, letters: OutboxKey[]): Promise<void> {
    await settle(await this.#db(), target, letters);
  }

  async storedRules(dataid: number): Promise<Rule[]> {
    return storedRules(await this.#db(), dataid);
  }

  series(rule: Rule, query: SeriesQuery): Promise<Answer<SeriesAnswer>> {
    return this.#read(rule, async (reading) => ({ series: await listSeries(reading, query) }));
  }

  breaches(rule: Rule, query: SeriesQuery, test: AlarmTest): Promise<Answer<Breaches>> {
    return this.#read(rule, async (reading) => findBreaches(await Array.fromAsync(findSeries(reading, query)), test));
  }

  top(rule: Rule, query: TopQuery): Promise<Answer<TopAnswer>> {
    return this.#read(rule, (reading) => findTop(reading, query));
  }

  records(rule: Rule, query: RecordsQuery): Promise<Answer<RecordsAnswer>> {
    return this.#read(rule, (reading) => findRecords(reading, query));
  }

  async close(): Promise<void> {
    await this.#shuffle.close();
    await this.#database.close();
  }

  get #isCaretaker(): boolean {
    return this.#owner.seats.some(({ index }) => index <= 0);
  }

  async #read<Body>(rule: Rule, query: (reading: Reading) => Promise<Body>): Promise<Answer<Body>> {
    try {
      return {
        body: await query({ db: await this.#db(), settings: this.#owner.settings, nowMs: this.#owner.now(), rule }),
      };
    } catch (error) {
      if (error instanceof RequestError) return { status: error.statusCode, refusal: error.message };
      throw error;
    }
  }

  async #db(): Promise<Db> {
    const db = await this.#database.open();
    // The spool lets go of what a round has written, so even a power cut must not undo one.
    if (isSqlite(db) && !this.#isDurable) await sql`pragma synchronous = full`.execute(db);
    this.#isDurable = true;
    return db;
  }
}
