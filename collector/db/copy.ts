/**
 * Copies a component from SQLite to PostgreSQL. Rows gather in a schema of their own, a page in each transaction, and
 * the finished tables take the place of the empty ones at once. So a copy can resume, and no collector sees half of it.
 */
import { sql, type Kysely } from 'kysely';
import { migrate, type Schema } from './migrations.ts';
import type { Snapshot } from './snapshot.ts';

export interface CopyProgress {
  table: string;
  rows: number;
  of: number;
}

interface Copy {
  /** One connection, since its search path is changed. */
  db: Kysely<unknown>;
  source: Snapshot;
  component: string;
  staging: string;
}

/** Any number will do, as long as every release uses the same. */
const COPY_LOCK = 0x6d6d6370;

async function refuseUnlessEmpty({ db, source, component }: Copy): Promise<void> {
  for (const table of source.tables) {
    if ((await sql`select 1 from ${sql.table(table)} limit 1`.execute(db)).rows.length === 0) continue;
    throw new Error(
      `PostgreSQL already holds ${component} data (in ${table}), and two stores cannot be merged; ` +
        'migrate into a database that no collector has used',
    );
  }
}

/** Keeps what an earlier run staged, unless the file has changed since. Leaves the search path on the staging schema. */
async function prepareStaging({ db, source, staging }: Copy, schema: Schema): Promise<void> {
  await sql`create schema if not exists ${sql.id(staging)}`.execute(db);
  await sql`set search_path = ${sql.id(staging)}`.execute(db);
  await sql`create table if not exists progress (name text primary key, digest text, copied bigint)`.execute(db);
  const { rows } = await sql`select 1 from progress where digest <> ${source.digest}`.execute(db);
  if (rows.length > 0) {
    const tables = [...source.tables, 'metricmeta_versions'].map((table) => sql.table(table));
    await sql`drop table if exists ${sql.join(tables)}; delete from progress`.execute(db);
  }
  await migrate(db, 'postgres', schema);
}

async function copyTable({ db, source }: Copy, table: string, onProgress: (now: CopyProgress) => void): Promise<void> {
  const before = await sql<{ copied: number }>`select copied from progress where name = ${table}`.execute(db);
  const of = source.count(table);
  let rows = before.rows[0]?.copied ?? 0;
  onProgress({ table, rows, of });
  for (const page of source.pages(table, rows)) {
    rows += page.length;
    await sql`
      with inserted as (
        insert into ${sql.table(table)}
        select * from json_populate_recordset(null::${sql.table(table)}, ${`[${page.join(',')}]`})
      )
      insert into progress values (${table}, ${source.digest}, ${rows})
      on conflict (name) do update set copied = excluded.copied
    `.execute(db);
    onProgress({ table, rows, of });
  }
}

async function swapIn(copy: Copy, home: string): Promise<void> {
  const { source, component, staging } = copy;
  await copy.db.transaction().execute(async (db) => {
    const tables = sql.join(source.tables.map((table) => sql.table(table)));
    await sql`lock table ${tables}`.execute(db);
    await refuseUnlessEmpty({ ...copy, db });
    await sql`drop table ${tables}`.execute(db);
    for (const table of source.tables) {
      await sql`alter table ${sql.id(staging, table)} set schema ${sql.id(home)}`.execute(db);
    }
    await sql`drop schema ${sql.id(staging)} cascade`.execute(db);
    await sql`insert into metricmeta_copies values (${component}, ${source.digest})`.execute(db);
  });
}

/** `target` has the component's tables. Says whether there was anything left to do. */
export function copyComponent(
  source: Snapshot,
  target: Kysely<unknown>,
  schema: Schema,
  onProgress: (now: CopyProgress) => void,
): Promise<boolean> {
  return target.connection().execute(async (db) => {
    const { component } = schema;
    const session = await sql<{ home: string; is_alone: boolean }>`
      select current_schema() as home, pg_try_advisory_lock(${COPY_LOCK}) as is_alone
    `.execute(db);
    const { home, is_alone } = session.rows[0]!;
    if (!is_alone) throw new Error('another migration into this database is running');
    await sql`create table if not exists metricmeta_copies (component text, digest text)`.execute(db);
    const done = sql`select 1 from metricmeta_copies where component = ${component} and digest = ${source.digest}`;
    if ((await done.execute(db)).rows.length > 0) return false;

    const copy = { db, source, component, staging: `metricmeta_copy_${component}` };
    await refuseUnlessEmpty(copy);
    await prepareStaging(copy, schema);
    for (const table of source.tables) await copyTable(copy, table, onProgress);
    await sql`reset search_path`.execute(db);
    await swapIn(copy, home);
    return true;
  });
}
