import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { sql } from 'kysely';
import { STEP_MS, STEPS, type Step } from '../../../contract/rollup-answers.ts';
import { isAmong, upsert } from '../../db/bulk.ts';
import { deleteInPieces, ROWS_PER_DELETE, type Pieces } from '../../db/delete-in-pieces.ts';
import type { Rule } from '../rules/rule.ts';
import { oldestRowMs, type Settings } from '../settings.ts';
import { minutesOf, periodOf } from './rows.ts';
import { ofRule, type Db, type RuleKey, type Tables } from './schema.ts';

const ROWS: Pieces<Tables> = { table: 'rollup_rows', key: ['dataid', 'rule', 'step', 'period', 'series', 'time_ms'] };
const RECORDS: Pieces<Tables> = { table: 'rollup_records', key: ['dataid', 'rule', 'time_ms', 'id'] };
const RANGES: Pieces<Tables> = { table: 'rollup_ranges', key: ['partition_id', 'spool', 'dataid'] };
const RULES: Pieces<Tables> = { table: 'rollup_rules', key: ['dataid', 'rule'] };
const BASELINES: Pieces<Tables> = { table: 'rollup_baselines', key: ['dataid', 'rule', 'shard', 'page'], size: 500 };
const LETTERS: Pieces<Tables> = { table: 'rollup_outbox', key: ['target', 'partition_id', 'id'], size: 100 };

/** A target that takes nothing for this long loses its oldest letters. */
const LETTER_TTL_MS = STEP_MS.day;
const NEVER = Number.MAX_SAFE_INTEGER;

/** A period at a time, so that PostgreSQL's index has few dead rows to pass over. */
async function deleteRows(db: Db, key: RuleKey, step: Step, beforePeriod: number): Promise<void> {
  const ofStep = sql<boolean>`${ofRule(key)} and step = ${minutesOf(step)}`;
  for (;;) {
    const oldest = await db
      .selectFrom('rollup_rows')
      .select('period')
      .where(ofStep)
      .orderBy('period')
      .limit(1)
      .executeTakeFirst();
    if (oldest === undefined || oldest.period >= beforePeriod) return;
    await deleteInPieces(db, ROWS, sql`${ofStep} and period = ${oldest.period}`);
  }
}

async function deleteRecords(db: Db, key: RuleKey, beforeMs: number): Promise<void> {
  await deleteInPieces(db, RECORDS, sql`${ofRule(key)} and time_ms < ${beforeMs}`);
}

async function deleteSeries(db: Db, key: RuleKey, beforeMs: number): Promise<void> {
  const expired = sql<boolean>`${ofRule(key)} and seen_ms < ${beforeMs}`;
  for (; ; await yieldToOthers()) {
    const rows = await db.selectFrom('rollup_series').select('series').where(expired).limit(ROWS_PER_DELETE).execute();
    if (rows.length === 0) return;
    const among = isAmong(
      db,
      'series',
      rows.map(({ series }) => series),
    );
    await db.deleteFrom('rollup_exports').where(ofRule(key)).where(among).execute();
    await db.deleteFrom('rollup_series').where(expired).where(among).execute();
  }
}

/** Deletes what has outlived its retention, and says how many letters were never delivered. */
export async function sweep(db: Db, settings: Settings, nowMs: number): Promise<number> {
  // A series outlasts its rows, of which one may have been stamped ahead and stands for a whole day.
  const forgottenMs = nowMs - Math.max(...Object.values(settings.retention)) - settings.max_future - 2 * STEP_MS.day;
  for (const { definition, ...key } of await db
    .selectFrom('rollup_rules')
    .select(['dataid', 'rule', 'definition'])
    .execute()) {
    const rule = JSON.parse(definition) as Rule;
    for (const step of STEPS) await deleteRows(db, key, step, periodOf(step, oldestRowMs(settings, rule, step, nowMs)));
    await deleteRecords(db, key, oldestRowMs(settings, rule, 'minute', nowMs));
    await deleteSeries(db, key, forgottenMs);
  }
  await deleteInPieces(db, BASELINES, sql`written_ms < ${nowMs - settings.series_ttl}`);
  await deleteInPieces(db, RANGES, sql`seen_ms < ${forgottenMs}`);
  // A day later, so that a rule is not forgotten before one of its series.
  await deleteInPieces(db, RULES, sql`seen_ms < ${forgottenMs - STEP_MS.day}`);
  return deleteInPieces(db, LETTERS, sql`created_ms < ${nowMs - LETTER_TTL_MS}`);
}

/** Deletes all that is held for a DataID. Every owner is fenced first, so that none writes any of it back. */
export async function purge(db: Db, dataid: number, nowMs: number): Promise<void> {
  const rules = db.selectFrom('rollup_rules').select(['dataid', 'rule']).where('dataid', '=', dataid);
  await db.transaction().execute(async (transaction) => {
    await transaction
      .updateTable('rollup_partitions')
      .set({ version: sql`version + 1` })
      .execute();
    await upsert(transaction, 'rollup_purges', ['dataid'], [{ dataid, purged_ms: nowMs }]);
  });
  for (const key of await rules.execute()) {
    for (const step of STEPS) await deleteRows(db, key, step, NEVER);
    await deleteRecords(db, key, NEVER);
    await deleteSeries(db, key, NEVER);
  }
  for (const pieces of [LETTERS, BASELINES, RULES]) await deleteInPieces(db, pieces, sql`dataid = ${dataid}`);
}
