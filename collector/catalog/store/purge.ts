/** Deletes all that is held for a DataID, in short transactions, so that other DataIDs' reads and writes go on. */
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { segmentsOf } from './expiry.ts';
import { keyOf, keysUnder } from './keys.ts';
import type { Db } from './schema.ts';
import { dropSegment } from './search-index.ts';
import { changeTenant } from './tenants.ts';

const ROWS_PER_STEP = 2000;
/** Entries go first: while one is left, so is all that it is found by. */
const KEYED_TABLES = ['catalog_entries', 'catalog_conflicts', 'catalog_metrics', 'catalog_services'] as const;
type KeyedTable = (typeof KEYED_TABLES)[number];

/** `after` is the remainder of a key, as for `keysUnder`. Gives where to go on, or nothing once the table is done. */
function deleteSome(
  db: Db,
  table: KeyedTable,
  dataid: number,
  after: string,
  nowMs: number,
): Promise<string | undefined> {
  const prefix = keyOf(dataid);
  return changeTenant(db, dataid, nowMs, async (transaction, tenant) => {
    const keys = transaction.selectFrom(table).select('key').where(keysUnder(prefix, after)).orderBy('key');
    const last = await keys.limit(1).offset(ROWS_PER_STEP).executeTakeFirst();
    const { numDeletedRows } = await transaction
      .deleteFrom(table)
      .where((is) =>
        last ? is.and([is('key', '>', prefix + after), is('key', '<=', last.key)]) : keysUnder(prefix, after),
      )
      .executeTakeFirstOrThrow();
    if (table === 'catalog_entries') tenant.entries -= Number(numDeletedRows);
    return last?.key.slice(prefix.length);
  });
}

/** One that is interrupted leaves a smaller catalog that works, and can be run again. */
export async function purgeTenant(db: Db, dataid: number, nowMs: number): Promise<void> {
  for (const table of KEYED_TABLES) {
    for (let after: string | undefined = ''; after !== undefined; await yieldToOthers()) {
      after = await deleteSome(db, table, dataid, after, nowMs);
    }
  }
  for (const segment of await segmentsOf(db, dataid)) {
    await changeTenant(db, dataid, nowMs, (transaction) => dropSegment(transaction, segment));
    await yieldToOthers();
  }
  // Whatever was written meanwhile goes with the DataID's own row.
  await changeTenant(db, dataid, nowMs, async (transaction) => {
    for (const table of KEYED_TABLES)
      await transaction
        .deleteFrom(table)
        .where(keysUnder(keyOf(dataid)))
        .execute();
    for (const table of ['catalog_postings', 'catalog_segments', 'catalog_tenants'] as const) {
      await transaction.deleteFrom(table).where('dataid', '=', dataid).execute();
    }
  });
}
