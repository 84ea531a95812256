import { sql, type Kysely, type RawBuilder, type SqlBool } from 'kysely';
import { isSqlite } from '../../db/bulk.ts';
import type { Migration, Schema } from '../../db/migrations.ts';
import type { Rule } from '../rules/rule.ts';

/** One revision of a rule. `rule` is the revision as a number. */
export interface RuleKey {
  dataid: number;
  rule: number;
}

export function keyOf({ dataid, revision }: Pick<Rule, 'dataid' | 'revision'>): RuleKey {
  return { dataid, rule: parseInt(revision, 16) };
}

/** Senders' text is stored as JSON, where NUL is escaped. Times are milliseconds since the epoch. No key is generated. */
export interface Tables {
  /** Every round raises `version`, and fails if another owner has raised it since. */
  rollup_partitions: { id: number; version: number; next_offset: number | null };
  /** The newest message that a partition has from one spool's log. */
  rollup_ranges: RangeRow;
  /** Messages received before a DataID was purged are dropped. */
  rollup_purges: { dataid: number; purged_ms: number };
  rollup_rules: RuleKey & { name: string; definition: string; since_ms: number; seen_ms: number };
  rollup_series: RuleKey & { series: number; key: string; seen_ms: number };
  /** `step` is the row's length in minutes. `period` keeps rows of like age together, for writing and expiry. */
  rollup_rows: RuleKey & { step: number; period: number; series: number; time_ms: number; state: Uint8Array };
  rollup_records: RuleKey & { time_ms: number; id: string; record: string };
  /** Counters' last points, and running totals. */
  rollup_baselines: RuleKey & { shard: number; page: number; points: Uint8Array; written_ms: number };
  rollup_exports: ExportRow;
  /** What waits to be sent, written in the same transaction as the rows that it tells of. */
  rollup_outbox: OutboxRow;
}

export interface RangeRow {
  partition_id: number;
  spool: string;
  dataid: number;
  until_sequence: number;
  part: number;
  seen_ms: number;
}

/** How far one series has been exported. */
export interface ExportRow extends RuleKey {
  series: number;
  shard: number;
  /** Minutes: the last that was exported, the first that may be waiting, and the newest that has a row. */
  exported_ms: number;
  due_ms: number | null;
  newest_ms: number;
  total: number;
  total_start_ms: number;
  total_ms: number;
}

export interface OutboxRow {
  target: string;
  partition_id: number;
  id: number;
  dataid: number;
  payload: string;
  created_ms: number;
}

export type Db = Kysely<Tables>;

/** One statement of a round, prepared before its transaction begins. */
export type Write = (db: Db) => Promise<unknown>;

/** Always true. Only a query that says so can use the index by age, so no planner takes it for a lookup by key. */
export const BY_AGE = sql<boolean>`seen_ms + 0 > 0`;

const createTables: Migration = async (db, { sortedText, bytes }) => {
  const inKeyOrder = sql.raw(isSqlite(db) ? 'without rowid' : '');
  const ruleKey = sql`dataid integer not null, rule bigint not null`;
  const statements = [
    sql`create table rollup_partitions (id integer primary key, version bigint not null, next_offset bigint)`,
    sql`create table rollup_ranges (
      partition_id integer not null, spool text not null, dataid integer not null,
      until_sequence bigint not null, part integer not null, seen_ms bigint not null,
      primary key (partition_id, spool, dataid)
    )`,
    sql`create table rollup_purges (dataid integer primary key, purged_ms bigint not null)`,
    sql`create table rollup_rules (
      ${ruleKey}, name text not null, definition text not null, since_ms bigint not null, seen_ms bigint not null,
      primary key (dataid, rule)
    )`,
    sql`create table rollup_series (
      ${ruleKey}, series bigint not null, key ${sortedText} not null, seen_ms bigint not null,
      primary key (dataid, rule, series)
    ) ${inKeyOrder}`,
    sql`create index rollup_series_by_age on rollup_series (dataid, seen_ms, rule) where ${BY_AGE}`,
    sql`create table rollup_rows (
      ${ruleKey}, step integer not null, period integer not null, series bigint not null, time_ms bigint not null,
      state ${bytes} not null,
      primary key (dataid, rule, step, period, series, time_ms)
    ) ${inKeyOrder}`,
    sql`create table rollup_records (
      ${ruleKey}, time_ms bigint not null, id ${sortedText} not null, record text not null,
      primary key (dataid, rule, time_ms, id)
    )`,
    sql`create table rollup_baselines (
      ${ruleKey}, shard integer not null, page integer not null, written_ms bigint not null, points ${bytes} not null,
      primary key (dataid, rule, shard, page)
    )`,
    sql`create table rollup_exports (
      ${ruleKey}, series bigint not null, shard integer not null,
      exported_ms bigint not null, due_ms bigint, newest_ms bigint not null,
      total double precision not null, total_start_ms bigint not null, total_ms bigint not null,
      primary key (dataid, rule, series)
    ) ${inKeyOrder}`,
    sql`create index rollup_exports_by_due on rollup_exports (due_ms)`,
    sql`create table rollup_outbox (
      target text not null, partition_id integer not null, id bigint not null,
      dataid integer not null, created_ms bigint not null, payload text not null,
      primary key (target, partition_id, id)
    )`,
  ];
  for (const statement of statements) await statement.execute(db);
};

export const SCHEMA: Schema = { component: 'rollups', migrations: [createTables] };

export const ofRule = ({ dataid, rule }: RuleKey): RawBuilder<SqlBool> => sql`dataid = ${dataid} and rule = ${rule}`;
