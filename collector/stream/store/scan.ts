/** Finds the rows that a reader has asked for, a bounded number at a time, so that rounds get their turn. */
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { STEP_MS, type TopQuery } from '../../../contract/rollup-answers.ts';
import { malformed } from '../../wire/request-error.ts';
import { startOf } from '../functions/minutes.ts';
import type { State } from '../functions/state.ts';
import { DEFAULT_TOP_SIZE, type Rule } from '../rules/rule.ts';
import type { SeriesKey } from '../rules/series.ts';
import { oldestRowMs, stepsOf, type Settings } from '../settings.ts';
import { hasLabels, mayHaveLabels } from './label-filter.ts';
import { lookUp } from './lookup.ts';
import { pageOfRows, readRows, type RowRange, type StoredRow } from './rows.ts';
import { keyOf, ofRule, type Db } from './schema.ts';

const ROWS_PER_READ = 10_000;
/** Up to this many series are each looked up. For more it is quicker to read the whole range. */
const MAX_SOUGHT = 500;

export interface Reading {
  db: Db;
  settings: Settings;
  nowMs: number;
  rule: Rule;
}

const keysIn = (rows: { series: number; key: string }[]): Map<number, SeriesKey> =>
  new Map(rows.map(({ series, key }) => [series, JSON.parse(key) as SeriesKey]));

export async function keysOf(db: Db, rule: Rule, ids: number[]): Promise<Map<number, SeriesKey>> {
  const series = db
    .selectFrom('rollup_series')
    .select(['series', 'key'])
    .where(ofRule(keyOf(rule)));
  return keysIn(await lookUp(db, series, { series: ids }));
}

/** The series that may have the labels, and rows from `fromMs` on; nothing if they are many. */
async function fewSeries(
  { db, settings, rule }: Reading,
  { labels }: TopQuery,
  fromMs: number,
): Promise<Map<number, SeriesKey> | undefined> {
  const rows = await db
    .selectFrom('rollup_series')
    .select(['series', 'key'])
    .where(ofRule(keyOf(rule)))
    .where('seen_ms', '>=', fromMs - settings.max_future - 2 * STEP_MS.hour)
    .where(mayHaveLabels('key', labels))
    .limit(MAX_SOUGHT + 1)
    .execute();
  return rows.length > MAX_SOUGHT ? undefined : keysIn(rows);
}

async function* pagesOf(
  { db, rule }: Reading,
  range: RowRange,
  series: number[] | undefined,
): AsyncGenerator<StoredRow[]> {
  const size = Math.ceil(ROWS_PER_READ / (rule.function === 'top' ? (rule.size ?? DEFAULT_TOP_SIZE) : 1));
  if (series === undefined) {
    let page: StoredRow[] = [];
    do yield (page = await pageOfRows(db, keyOf(rule), range, page.at(-1), size));
    while (page.length === size);
    return;
  }
  const windowMs = Math.ceil(size / series.length) * STEP_MS[range.step];
  for (let { fromMs } = range; series.length > 0 && fromMs <= range.toMs; fromMs += windowMs) {
    yield readRows(db, keyOf(rule), { ...range, fromMs, toMs: Math.min(range.toMs, fromMs + windowMs - 1) }, series);
  }
}

/** Visits rows in no order. All of one series' come with the same `key` object. */
export async function scan(
  reading: Reading,
  query: TopQuery,
  visit: (key: SeriesKey, timeMs: number, state: State) => void,
): Promise<void> {
  const { db, settings, nowMs, rule } = reading;
  const { step } = query;
  if (!stepsOf(rule).includes(step)) throw malformed(`rule ${rule.name} keeps no ${step} rows; use step minute`);
  const fromMs = Math.max(startOf(query.from, STEP_MS[step]), oldestRowMs(settings, rule, step, nowMs));
  const toMs = Math.floor(Math.min(query.to, nowMs + settings.max_future));
  if (toMs < fromMs) return;

  const isWanted = hasLabels(query.labels);
  const keys = new Map<number, SeriesKey | null>();
  const learn = (found: Map<number, SeriesKey>): void =>
    found.forEach((key, id) => keys.set(id, isWanted(key) ? key : null));
  const few = Object.keys(query.labels ?? {}).length === 0 ? undefined : await fewSeries(reading, query, fromMs);
  if (few !== undefined) learn(few);

  for await (const rows of pagesOf(
    reading,
    { step, fromMs, toMs },
    few && [...few.keys()].filter((id) => keys.get(id)),
  )) {
    const unknown = [...new Set(rows.map(({ series }) => series))].filter((id) => !keys.has(id));
    if (unknown.length > 0) learn(await keysOf(db, rule, unknown));
    for (const { series, timeMs, state } of rows) {
      const key = keys.get(series);
      if (key) visit(key, timeMs, state);
    }
    await yieldToOthers();
  }
}
