import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { sql, type Kysely, type RawBuilder, type SqlBool } from 'kysely';
import { isSqlite } from './bulk.ts';

export const ROWS_PER_DELETE = 5000;

/** A table, and how it is cut up. */
export interface Pieces<Tables> {
  table: keyof Tables & string;
  /** The whole primary key, in order. */
  key: readonly string[];
  /** Rows in one statement; fewer than usual if they are large. */
  size?: number;
}

/** Deletes in short statements, so that none holds the database for long. Gives the number of rows. */
export async function deleteInPieces<Tables>(
  db: Kysely<Tables>,
  { table, key, size = ROWS_PER_DELETE }: Pieces<Tables>,
  condition: RawBuilder<SqlBool>,
): Promise<number> {
  const columns = sql.join(key.map((column) => sql.ref(column)));
  const piece = sql`from ${sql.table(table)} where ${condition} order by ${columns} limit ${size}`;
  // The lock tests the condition again on a row that has just been rewritten.
  const isInPiece = isSqlite(db)
    ? sql`(${columns}) in (select ${columns} ${piece})`
    : sql`ctid = any(array(select ctid ${piece} for update))`;
  for (let deleted = 0; ; await yieldToOthers()) {
    const { numAffectedRows } = await sql`delete from ${sql.table(table)} where ${isInPiece}`.execute(db);
    if (!numAffectedRows) return deleted;
    deleted += Number(numAffectedRows);
  }
}
