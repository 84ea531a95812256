import { sql, type Kysely } from 'kysely';
import type { Db, Tables } from './schema.ts';

type KeyedTable = 'catalog_entries' | 'catalog_metrics' | 'catalog_conflicts' | 'catalog_services';

/** Inserts `rows`, or replaces those with their keys. */
export async function upsert<Table extends KeyedTable>(db: Db, table: Table, rows: Tables[Table][]): Promise<void> {
  if (rows[0] === undefined) return;
  const columns = Object.keys(rows[0]).filter((column) => column !== 'key');
  const replacements = Object.fromEntries(columns.map((column) => [column, sql.ref(`excluded.${column}`)]));
  await (db as unknown as Kysely<Record<string, { key: string }>>)
    .insertInto(table as string)
    .values(rows)
    .onConflict((conflict) => conflict.column('key').doUpdateSet(replacements))
    .execute();
}
