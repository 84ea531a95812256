import { sql, type SelectQueryBuilder } from 'kysely';
import { isAmong, isSqlite } from '../../db/bulk.ts';
import type { Db, Tables } from './schema.ts';

/**
 * The rows of `query` that have one of the listed values in each of these key columns. PostgreSQL's statistics never
 * know a new rule or period, and given a list it would then read all of a rule's rows. So it is given one key at a time.
 */
export async function lookUp<Table extends keyof Tables, Row>(
  db: Db,
  query: SelectQueryBuilder<Tables, Table, Row>,
  keys: Record<string, number[]>,
): Promise<Row[]> {
  const lists = Object.entries(keys);
  if (isSqlite(db)) {
    return lists
      .reduce((narrowed, [column, values]) => narrowed.where(isAmong(db, column, values)), query)
      .execute() as Promise<Row[]>;
  }
  const sources = lists.map(([column, values]) => sql`unnest(${values}::bigint[]) as ${sql.id(`each_${column}`)}`);
  const conditions = lists.map(([column]) => sql`${sql.ref(column)} = ${sql.id(`each_${column}`)}`);
  // The offset keeps the planner from merging the subquery into a join.
  const one = query.where(sql<boolean>`${sql.join(conditions, sql` and `)}`).offset(0);
  return (await sql<Row>`select found.* from ${sql.join(sources)}, lateral ${one} as found`.execute(db)).rows;
}
