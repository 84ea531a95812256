/** What readers ask. Only rows that a round has committed are seen. */
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { sql, type RawBuilder } from 'kysely';
import {
  STEP_MS,
  type RecordsAnswer,
  type RecordsQuery,
  type RollupRecord,
  type RollupSeries,
  type SeriesQuery,
  type TopAnswer,
  type TopQuery,
} from '../../../contract/rollup-answers.ts';
import { isAmong } from '../../db/bulk.ts';
import { malformed, quote, RequestError } from '../../wire/request-error.ts';
import { startOf } from '../functions/minutes.ts';
import { State } from '../functions/state.ts';
import { linesOf, offers, unitOfValue, valuesOf, type Row } from '../functions/values.ts';
import { spellingsOf } from '../rules/condition.ts';
import { DEFAULT_TOP_SIZE, type Rule } from '../rules/rule.ts';
import type { SeriesKey } from '../rules/series.ts';
import { oldestRowMs, stepsOf, type Settings } from '../settings.ts';
import { readRows } from './rows.ts';
import { keyOf, ofRule, piecesOf, type Db } from './schema.ts';

export const MAX_POINTS = 500_000;
/** A statement reads about this many rows at most, so that memory stays bounded and rounds get their turn. */
const ROWS_PER_READ = 10_000;

export interface Reading {
  db: Db;
  settings: Settings;
  nowMs: number;
  rule: Rule;
}

type LabelFilter = SeriesQuery['labels'];

/** Narrows the search to JSON that has each value somewhere. `hasLabels` has the last word. */
function mayHaveLabels(column: string, filter: LabelFilter = {}): RawBuilder<boolean> {
  const patterns = Object.values(filter)
    .filter((value) => value !== '')
    .map((value) => `%:${Array.from(JSON.stringify(value)).slice(0, 1000).join('').replaceAll(/[!%_]/g, '!$&')}%`);
  return sql`${sql.join([sql`true`, ...patterns.map((pattern) => sql`${sql.ref(column)} like ${pattern} escape '!'`)], sql` and `)}`;
}

function hasLabels(filter: LabelFilter = {}): (item: { labels: Record<string, string> }) => boolean {
  const tests = Object.entries(filter).map(([name, value]) => ({ spellings: spellingsOf(name), value }));
  return ({ labels }) =>
    tests.every(({ spellings, value }) => {
      const name = spellings.find((spelling) => Object.hasOwn(labels, spelling));
      return (name === undefined ? '' : labels[name]) === value;
    });
}

export async function keysOf(db: Db, rule: Rule, ids: number[]): Promise<Map<number, SeriesKey>> {
  const rows = await db
    .selectFrom('rollup_series')
    .select(['series', 'key'])
    .where(ofRule(keyOf(rule)))
    .where(isAmong(db, 'series', ids))
    .execute();
  return new Map(rows.map(({ series, key }) => [series, JSON.parse(key) as SeriesKey]));
}

/** Each series that has rows in the range, in order of labels, with its rows in order of time. */
async function* seriesIn(
  { db, settings, nowMs, rule }: Reading,
  query: TopQuery,
  topSize = 0,
): AsyncGenerator<{ key: SeriesKey; rows: Row[]; top: RollupRecord[] }> {
  const { step, labels } = query;
  if (!stepsOf(rule).includes(step)) throw malformed(`rule ${rule.name} keeps no ${step} rows; use step minute`);
  const fromMs = Math.max(startOf(query.from, STEP_MS[step]), oldestRowMs(settings, rule, step, nowMs));
  const toMs = Math.floor(Math.min(query.to, nowMs + settings.max_future));
  if (toMs < fromMs) return;

  const listed = await db
    .selectFrom('rollup_series')
    .select(['series', 'key'])
    .where(ofRule(keyOf(rule)))
    // The plus keeps SQLite from choosing the index by age, which would read every rule's series.
    .where(sql`+seen_ms`, '>=', fromMs - settings.max_future - 2 * STEP_MS.hour)
    .where(mayHaveLabels('key', labels))
    .execute();
  listed.sort((left, right) => (left.key < right.key ? -1 : 1));
  const isWanted = hasLabels(labels);
  const rowsPerRead = Math.ceil(ROWS_PER_READ / (rule.function === 'top' ? (rule.size ?? DEFAULT_TOP_SIZE) : 1));
  const windowMs = rowsPerRead * STEP_MS[step];
  const rowsEach = (toMs - fromMs) / STEP_MS[step] + 1;
  for (const piece of piecesOf(listed, Math.ceil(rowsPerRead / Math.max(rowsEach, 10)))) {
    const wanted = piece.map(({ series, key }) => ({ id: series, ...(JSON.parse(key) as SeriesKey) })).filter(isWanted);
    const found = new Map(wanted.map(({ id }) => [id, { rows: [] as Row[], best: new State() }]));
    for (let startMs = fromMs; startMs <= toMs; startMs += windowMs) {
      const range = { step, fromMs: startMs, toMs: Math.min(toMs, startMs + windowMs - 1), series: [...found.keys()] };
      for (const { series, timeMs, state } of await readRows(db, keyOf(rule), range)) {
        const { rows, best } = found.get(series)!;
        // Records are ranked as they are read, as those of many rows would fill the heap.
        if (state.top !== undefined && topSize > 0) best.combine(state, topSize);
        state.top = undefined;
        rows.push([timeMs, state]);
      }
      await yieldToOthers();
    }
    for (const key of wanted) {
      const { rows, best } = found.get(key.id)!;
      if (rows.length > 0) yield { key, rows: rows.sort(([left], [right]) => left - right), top: best.top ?? [] };
    }
  }
}

/** Series of a kind that lacks the value are left out. If all do, that is an error. */
export async function* findSeries(reading: Reading, query: SeriesQuery): AsyncGenerator<RollupSeries> {
  const otherValues = new Set<string>();
  let isOffered = false;
  for await (const { key, rows } of seriesIn(reading, query)) {
    const values = valuesOf(key.kind);
    const value = query.value ?? values[0]!;
    if (!offers(key.kind, value)) {
      for (const other of values) otherValues.add(other);
      continue;
    }
    isOffered = true;
    for (const line of linesOf(reading.rule, key, value, rows, STEP_MS[query.step])) {
      if (line.points.length > 0) yield { ...line, kind: key.kind, unit: unitOfValue(key, value), value, values };
    }
  }
  if (!isOffered && otherValues.size > 0) {
    throw malformed(
      `rule ${reading.rule.name} has no value ${quote(query.value!)}; use one of ${[...otherValues].join(', ')}`,
    );
  }
}

function tooMuch(what: string): RequestError {
  return malformed(`the answer would have over ${what}; choose labels, a shorter time or a longer step`);
}

export async function listSeries(reading: Reading, query: SeriesQuery): Promise<RollupSeries[]> {
  const all: RollupSeries[] = [];
  let points = 0;
  for await (const series of findSeries(reading, query)) {
    if ((points += series.points.length) > MAX_POINTS) throw tooMuch(`${MAX_POINTS} points`);
    all.push(series);
  }
  return all;
}

const MAX_TOP_RECORDS = 50_000;

export async function findTop(reading: Reading, query: TopQuery): Promise<TopAnswer> {
  const { rule } = reading;
  if (rule.function !== 'top') throw malformed(`rule ${rule.name} has function ${rule.function}, not top`);
  const size = Math.min(query.limit ?? Infinity, rule.size ?? DEFAULT_TOP_SIZE);
  const groups: TopAnswer['groups'] = [];
  let records = 0;
  for await (const { key, top } of seriesIn(reading, query, size)) {
    if ((records += top.length) > MAX_TOP_RECORDS) throw tooMuch(`${MAX_TOP_RECORDS} records`);
    groups.push({ labels: key.labels, records: top });
  }
  return { groups };
}

export async function findRecords({ db, settings, nowMs, rule }: Reading, query: RecordsQuery): Promise<RecordsAnswer> {
  if (rule.function !== 'records') throw malformed(`rule ${rule.name} has function ${rule.function}, not records`);
  const after = query.after === undefined ? undefined : /^(\d{1,15}):([\w.-]+)$/.exec(query.after);
  if (after === null) throw malformed(`after: ${quote(query.after!)} is not the \`next\` of an earlier answer`);
  const rows = await db
    .selectFrom('rollup_records')
    .select(['time_ms', 'id', 'record'])
    .where(ofRule(keyOf(rule)))
    .where(
      'time_ms',
      '>=',
      Math.ceil(Math.min(Math.max(query.from, nowMs - settings.retention.records), Number.MAX_SAFE_INTEGER)),
    )
    .where('time_ms', '<=', Math.floor(Math.max(0, Math.min(query.to, nowMs + settings.max_future))))
    .$if(after !== undefined, (page) => page.where(sql<boolean>`(time_ms, id) < (${Number(after![1])}, ${after![2]})`))
    .where(mayHaveLabels('record', query.labels))
    .orderBy('time_ms', 'desc')
    .orderBy('id', 'desc')
    .limit(query.limit + 1)
    .execute();
  const page = rows.slice(0, query.limit);
  const last = rows.length > page.length ? page.at(-1) : undefined;
  return {
    records: page.map(({ record }) => JSON.parse(record) as RollupRecord).filter(hasLabels(query.labels)),
    next: last && `${last.time_ms}:${last.id}`,
  };
}

/** Every revision of a DataID's rules that has rows, newest first. */
export async function storedRules(db: Db, dataid: number): Promise<Rule[]> {
  const rows = await db
    .selectFrom('rollup_rules')
    .select('definition')
    .where('dataid', '=', dataid)
    .orderBy('seen_ms', 'desc')
    .execute();
  return rows.map(({ definition }) => JSON.parse(definition) as Rule);
}
