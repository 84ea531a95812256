import { STEP_MS } from '../../../contract/rollup-answers.ts';
import type { ExportedPoint } from '../../batch/exported.ts';
import { upsert } from '../../db/bulk.ts';
import { piecesOf } from '../../db/pieces.ts';
import { changeLetters, lettersOf, type Change } from '../export/letters.ts';
import { trackExports } from '../export/progress.ts';
import { Minutes, startOf } from '../functions/minutes.ts';
import type { Kind } from '../functions/values.ts';
import { DEFAULT_TOP_SIZE, type RunningRule } from '../rules/rule.ts';
import { shardOf, type SeriesKey } from '../rules/series.ts';
import { oldestRowMs, stepsOf, type Settings } from '../settings.ts';
import { addTo, type Message, type StoredRecord, type Tally } from '../shuffle/message.ts';
import { keyOf, ofRule, type Db, type Write } from '../store/schema.ts';
import { Admission, refreshMsOf } from './admission.ts';
import { applyCounters } from './counters.ts';
import { Inputs } from './inputs.ts';
import type { Round } from './round.ts';
import { Session, type Increments } from './session.ts';
import { applyTotals, totalOf } from './totals.ts';

/** About what a waiting series takes in memory. */
const SERIES_BYTES = 600;

/** What a series has gained since the last round. */
export class Pending extends Minutes {
  readonly key: string;
  readonly parsed: SeriesKey;
  readonly kind: Kind;

  constructor(key: string) {
    super();
    this.key = key;
    this.parsed = JSON.parse(key) as SeriesKey;
    this.kind = this.parsed.kind;
  }
}

/** L2 for one revision of a rule in one partition. */
export class RuleBuffer {
  rule: RunningRule;
  readonly inputs: Inputs;
  tally: Tally = {};
  /** When a message last arrived. */
  usedMs = 0;
  readonly #sinceMs: number;
  readonly #admission = new Admission();
  readonly #session = new Session();
  #pending = new Map<number, Pending>();
  /** The last round's, emptied, since most series come again. */
  #spare = new Map<number, Pending>();
  #totals = new Map<string, ExportedPoint[]>();
  #records: StoredRecord[] = [];
  #registered = { definition: '', atMs: 0 };

  private constructor(rule: RunningRule, sinceMs: number) {
    this.rule = rule;
    this.inputs = new Inputs(keyOf(rule));
    this.#sinceMs = sinceMs;
  }

  static async open(db: Db, rule: RunningRule): Promise<RuleBuffer> {
    const stored = await db
      .selectFrom('rollup_rules')
      .select('since_ms')
      .where(ofRule(keyOf(rule)))
      .executeTakeFirst();
    return new RuleBuffer(rule, stored?.since_ms ?? rule.sinceMs);
  }

  /** `roomOf` says how many more input series the DataID may have. Gives roughly the bytes that now wait for a round. */
  async apply(db: Db, message: Message, settings: Settings, nowMs: number, roomOf: () => number): Promise<number> {
    const { rule, seriesIds, keyAt, forEachCell, points, records } = message;
    this.rule = rule;
    this.usedMs = nowMs;
    for (const [outcome, count] of Object.entries(message.tally)) addTo(this.tally, outcome as keyof Tally, count);
    const baselines = points.floats.length === 0 ? [] : await this.inputs.load(db, seriesIds.map(shardOf));
    const room = baselines.length === 0 ? 0 : roomOf();
    const ledger = { rule, baselines, tally: this.tally, receivedMs: message.receivedMs, room };
    let bytes = 0;

    if (rule.function === 'totals') {
      const keys = seriesIds.map((_, place) => keyAt(place));
      applyTotals(
        points,
        ledger,
        keys.map((key) => this.#totals.getOrInsertComputed(key, () => [])),
      );
      bytes = keys.reduce((sum, key) => sum + SERIES_BYTES + key.length, points.floats.byteLength);
    } else {
      const known = this.#pending.size;
      const pending = seriesIds.map(
        (id, place) => this.#pending.get(id) ?? this.#begin(id, this.#spare.get(id) ?? new Pending(keyAt(place))),
      );
      forEachCell((place, minuteMs, state) => {
        const own = pending[place]!;
        const minutes = own.size;
        own.at(minuteMs).combine(state, rule.size ?? DEFAULT_TOP_SIZE);
        if (minutes > 1 && own.size > minutes) bytes += SERIES_BYTES;
      });
      applyCounters(points, ledger, pending, Math.max(this.#sinceMs, rule.resumedMs, nowMs - settings.series_ttl));
      for (const record of records) {
        this.#records.push(record);
        bytes += record[2].length;
      }
      bytes += (this.#pending.size - known) * SERIES_BYTES;
    }
    this.inputs.size += room - ledger.room;
    return bytes;
  }

  /** Adds to the round all that has changed, and starts afresh. If the round fails, this buffer must go. */
  async prepare(round: Round): Promise<void> {
    const { rule } = this;
    const { settings, nowMs } = round;
    const [pending, totals, records] = [this.#pending, this.#totals, this.#records];
    [this.#pending, this.#totals, this.#records] = [new Map(), new Map(), []];

    this.#dropTooOld(pending, round);
    for (const [id, reason] of await this.#admission.admit(round, rule, pending)) {
      pending.get(id)!.forEach(({ count }) => addTo(this.tally, reason, count));
      pending.delete(id);
    }
    const changes = await this.#mergeRows(pending, round);
    this.#session.expire(nowMs);
    round.writes.push(...this.inputs.writes(nowMs, settings.series_ttl), ...this.#recordWrites(records, round));

    round.letters.push(...lettersOf(rule, settings, totals.entries().map(totalOf), { isNew: false }));
    round.letters.push(...changeLetters(rule, changes));
    addTo(this.tally, 'late', await trackExports(round, rule, pending));
    for (const own of pending.values()) own.clear();
    this.#spare = pending;
  }

  /** Owners of other partitions write the same row, so a round does this last, and seldom. */
  registration({ settings, nowMs }: Round): Write[] {
    const { sinceMs: _since, resumedMs: _resumed, ...rule } = this.rule;
    const definition = JSON.stringify(rule);
    const isFresh = this.usedMs - this.#registered.atMs < refreshMsOf(settings);
    if (isFresh && definition === this.#registered.definition) return [];
    this.#registered = { definition, atMs: nowMs };
    const row = { ...keyOf(rule), name: rule.name, definition, since_ms: this.#sinceMs, seen_ms: nowMs };
    return [(db) => upsert(db, 'rollup_rules', ['dataid', 'rule'], [row])];
  }

  #begin(id: number, pending: Pending): Pending {
    this.#pending.set(id, pending);
    return pending;
  }

  #dropTooOld(pending: Map<number, Pending>, { settings, nowMs }: Round): void {
    const oldestMs = Math.min(...stepsOf(this.rule).map((step) => oldestRowMs(settings, this.rule, step, nowMs)));
    for (const [id, own] of pending) {
      own.forEach(({ count }, minuteMs) => {
        if (minuteMs < oldestMs) addTo(this.tally, 'too_old', count);
        // A histogram with no new observations changes no row.
        if (minuteMs < oldestMs || count === 0) own.delete(minuteMs);
      });
      if (own.size === 0) pending.delete(id);
    }
  }

  /** An hour and a day each take the minutes' increments, never the minutes' rows. Gives what changed in those. */
  async #mergeRows(pending: Map<number, Pending>, round: Round): Promise<Change[]> {
    const { rule } = this;
    const changes: Change[] = [];
    const wantsChanges = rule.export.includes('kafka') && round.settings.targets.includes('kafka');
    for (const step of stepsOf(rule)) {
      const oldestMs = oldestRowMs(round.settings, rule, step, round.nowMs);
      const byTime = new Map<number, Increments>();
      for (const [id, own] of pending) {
        own.forEach((state, minuteMs) => {
          if (minuteMs >= oldestMs)
            byTime.getOrInsertComputed(startOf(minuteMs, STEP_MS[step]), () => []).push([id, state]);
        });
      }
      for (const [timeMs, increments] of byTime) {
        const rows = await this.#session.merge(round, rule, step, timeMs, increments);
        if (step !== 'minute' || !wantsChanges) continue;
        for (const [id, increment] of increments)
          changes.push({ key: pending.get(id)!.key, timeMs, increment, row: rows.get(id)! });
      }
    }
    return changes;
  }

  #recordWrites(records: StoredRecord[], { settings, nowMs }: Round): Write[] {
    const key = keyOf(this.rule);
    const oldestMs = oldestRowMs(settings, this.rule, 'minute', nowMs);
    const rows = records
      .filter(([, timeMs]) => timeMs >= oldestMs)
      .map(([id, timeMs, record]) => ({ ...key, time_ms: Math.floor(timeMs), id, record }));
    return Array.from(
      piecesOf(rows),
      (piece) => (db) => upsert(db, 'rollup_records', ['dataid', 'rule', 'time_ms', 'id'], piece),
    );
  }
}
