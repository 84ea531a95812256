import { sql, type Kysely, type RawBuilder } from 'kysely';
import type { Engine } from './location.ts';

/** The column types whose spelling differs between the engines. */
export interface ColumnTypes {
  /** Text that sorts by its bytes, whatever the database's locale. No text column can hold NUL. */
  sortedText: RawBuilder<unknown>;
  /** Read back as a Uint8Array. */
  bytes: RawBuilder<unknown>;
}

const COLUMN_TYPES: Record<Engine, ColumnTypes> = {
  sqlite: { sortedText: sql`text`, bytes: sql`blob` },
  postgres: { sortedText: sql`text collate "C"`, bytes: sql`bytea` },
};

export type Migration = (db: Kysely<unknown>, types: ColumnTypes) => Promise<void>;

/** One component's tables. Components are versioned apart, and name their tables after themselves. */
export interface Schema {
  component: string;
  /** Version n is the result of the first n. Once released, a migration is never edited or removed. */
  migrations: readonly Migration[];
}

/** Any number will do, as long as every release uses the same. */
const MIGRATION_LOCK = 0x6d6d6574;

async function preparePostgres(db: Kysely<unknown>): Promise<void> {
  const { rows } = await sql<{ server_encoding: string }>`show server_encoding`.execute(db);
  const encoding = rows[0]?.server_encoding;
  if (encoding !== 'UTF8') throw new Error(`the database's encoding is ${encoding}; create it with ENCODING 'UTF8'`);
  await sql`select pg_advisory_xact_lock(${MIGRATION_LOCK})`.execute(db);
}

/** Brings a component's tables up to date, wholly or not at all. Collectors that start together take turns. */
export async function migrate(db: Kysely<unknown>, engine: Engine, { component, migrations }: Schema): Promise<void> {
  await db.transaction().execute(async (transaction) => {
    if (engine === 'postgres') await preparePostgres(transaction);
    await sql`
      create table if not exists metricmeta_versions (component text primary key, version integer not null)
    `.execute(transaction);
    const { rows } = await sql<{ version: number }>`
      select version from metricmeta_versions where component = ${component}
    `.execute(transaction);

    const version = rows[0]?.version ?? 0;
    if (version === migrations.length) return;
    if (version > migrations.length) {
      throw new Error(
        `the ${component} tables are at version ${version}, but this release knows only up to ${migrations.length}; ` +
          'run the newer release, or restore a backup from before the upgrade',
      );
    }
    for (const migration of migrations.slice(version)) await migration(transaction, COLUMN_TYPES[engine]);
    await sql`
      insert into metricmeta_versions values (${component}, ${migrations.length})
      on conflict (component) do update set version = excluded.version
    `.execute(transaction);
  });
}
