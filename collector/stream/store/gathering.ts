/**
 * PostgreSQL stores rows as they come, so each row of a series lies on another page. Once a period is over, its rows
 * are written again in order of series. SQLite keeps them in that order anyway.
 */
import { sql, type RawBuilder } from 'kysely';
import { STEP_MS, type Step } from '../../../contract/rollup-answers.ts';
import type { Rule } from '../rules/rule.ts';
import { stepsOf } from '../settings.ts';
import { minutesOf, periodOf } from './rows.ts';
import { keyOf, ofRule, type Db } from './schema.ts';

const ROWS_PER_MOVE = 3000;
/** Most late input has come by then. */
const SETTLING_MS = 5 * STEP_MS.minute;
/** Rows take twice their room until they are vacuumed, so a long history is not moved at once. */
const MAX_PERIODS = 100;
const ROWS_PER_PROBE = 45;
/** Rows that no more statements than this have written are close enough. It allows for a few late corrections. */
const MAX_WRITERS = 4;

interface Place {
  series: number;
  time_ms: number;
}

/** The newest period before `before`, if it is scattered. Its last rows tell, since they are moved last. */
async function scatteredBefore(db: Db, ofStep: RawBuilder<unknown>, before: number): Promise<number | undefined> {
  const { rows } = await sql<{ period: number; writer: string }>`
    select period, concat(xmin, ' ', cmin) as writer from rollup_rows where ${ofStep} and period < ${before}
    order by period desc, series desc, time_ms desc limit ${ROWS_PER_PROBE}
  `.execute(db);
  const period = rows[0]?.period;
  const writers = new Set(rows.filter((row) => row.period === period).map(({ writer }) => writer));
  return writers.size > MAX_WRITERS ? period : undefined;
}

/** Passes over rows that a round has locked, so it never waits and cannot deadlock. Gives the last that it moved. */
async function moveAfter(db: Db, ofPeriod: RawBuilder<unknown>, after: Place): Promise<Place | undefined> {
  const { rows } = await sql<Place>`
    with taken as (
      delete from rollup_rows where ctid = any(array(
        select ctid from rollup_rows where ${ofPeriod} and (series, time_ms) > (${after.series}, ${after.time_ms})
        order by series, time_ms limit ${ROWS_PER_MOVE} for update skip locked
      )) returning *
    ), put as (insert into rollup_rows select * from taken order by series, time_ms)
    select series, time_ms from taken order by series desc, time_ms desc limit 1
  `.execute(db);
  return rows[0];
}

/** Oldest first, so that a gathered period vouches for all before it, and no progress needs to be stored. */
async function* gatherStep(db: Db, rule: Rule, step: Step, nowMs: number): AsyncGenerator<void> {
  const ofStep = sql`${ofRule(keyOf(rule))} and step = ${minutesOf(step)}`;
  const scattered: number[] = [];
  const open = periodOf(step, nowMs - SETTLING_MS);
  for (let before = open; ;) {
    const period = await scatteredBefore(db, ofStep, before);
    if (period === undefined || period < open - MAX_PERIODS) break;
    scattered.unshift((before = period));
  }
  for (const period of scattered) {
    const ofPeriod = sql`${ofStep} and period = ${period}`;
    let place: Place | undefined = { series: -1, time_ms: 0 };
    while ((place = await moveAfter(db, ofPeriod, place)) !== undefined) yield;
  }
}

/** Yields between short pieces of work, and may be dropped at any of them. */
export async function* gatherRows(db: Db, nowMs: number): AsyncGenerator<void> {
  for (const { definition } of await db.selectFrom('rollup_rules').select('definition').execute()) {
    const rule = JSON.parse(definition) as Rule;
    // Its rows are too large to share a page.
    if (rule.function === 'top') continue;
    for (const step of stepsOf(rule)) yield* gatherStep(db, rule, step, nowMs);
    yield;
  }
}
