/**
 * Statements over many values. The values travel as one parameter, so a statement's text is the same each time:
 * nothing is compiled per value, SQLite can reuse the statement, and no limit on parameters applies.
 */
import { sql, SqliteIntrospector, type Kysely, type RawBuilder, type SqlBool } from 'kysely';

export const isSqlite = <Tables>(db: Kysely<Tables>): boolean => db.introspection instanceof SqliteIntrospector;

export function isAmong<Tables>(db: Kysely<Tables>, column: string, values: string[] | number[]): RawBuilder<SqlBool> {
  if (isSqlite(db)) return sql`${sql.ref(column)} in (select value from json_each(${JSON.stringify(values)}))`;
  return sql`${sql.ref(column)} = any(${values})`;
}

/** Inserts `rows`, or replaces those with the same `key` columns. Values must be text, finite numbers or null. */
export async function upsert<Tables, Table extends keyof Tables & string>(
  db: Kysely<Tables>,
  table: Table,
  key: (keyof Tables[Table] & string)[],
  rows: (Tables[Table] & object)[],
): Promise<void> {
  if (rows[0] === undefined) return;
  const columns = Object.keys(rows[0]);
  const list = (names: string[], each = (name: string): RawBuilder<unknown> => sql.ref(name)): RawBuilder<unknown> =>
    sql.join(names.map(each));
  const json = JSON.stringify(rows);
  // Without "where", SQLite takes the "on" below for part of a join.
  const source = isSqlite(db)
    ? sql`${list(columns, (name) => sql`value ->> ${sql.lit(name)}`)} from json_each(${json}) where true`
    : sql`${list(columns)} from json_populate_recordset(null::${sql.table(table)}, ${json})`;
  const others = columns.filter((name) => !(key as string[]).includes(name));
  await sql`
    insert into ${sql.table(table)} (${list(columns)}) select ${source}
    on conflict (${list(key)}) do update set ${list(others, (name) => sql`${sql.ref(name)} = excluded.${sql.ref(name)}`)}
  `.execute(db);
}
