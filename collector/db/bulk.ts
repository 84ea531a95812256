/**
 * Statements over many values. The values travel as one parameter, so a statement's text is the same each time:
 * nothing is compiled per value, SQLite can reuse the statement, and no limit on parameters applies.
 */
import { sql, SqliteIntrospector, type Kysely, type RawBuilder, type SqlBool } from 'kysely';
import { EachRow } from './each-row.ts';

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
  const others = columns.filter((name) => !(key as string[]).includes(name));
  const from = (source: RawBuilder<unknown>): RawBuilder<unknown> => sql`
    insert into ${sql.table(table)} (${list(columns)}) ${source}
    on conflict (${list(key)}) do update set ${list(others, (name) => sql`${sql.ref(name)} = excluded.${sql.ref(name)}`)}
  `;
  if (!isSqlite(db)) {
    const source = sql`json_populate_recordset(null::${sql.table(table)}, ${JSON.stringify(rows)})`;
    await from(sql`select ${list(columns)} from ${source}`).execute(db);
    return;
  }
  // SQLite has no round trips, and takes three times as long to pick the values out of JSON.
  const one = from(sql`values (${list(columns, () => sql`?`)})`).compile(db);
  const all = { ...one, parameters: [new EachRow(columns, rows)] };
  await (db.isTransaction
    ? db.executeQuery(all)
    : db.transaction().execute((transaction) => transaction.executeQuery(all)));
}
