import { keyOf, keysUnder } from './keys.ts';
import type { Db, TenantRow } from './schema.ts';

export interface TenantCounts {
  entries: number;
  conflicts: number;
}

/**
 * Runs `change` in a transaction that holds the DataID's lock, and saves what it did to `tenant`.
 * Collectors thus take turns at a DataID, and as no transaction holds two locks, none can deadlock.
 */
export function changeTenant<Result>(
  db: Db,
  dataid: number,
  nowMs: number,
  change: (transaction: Db, tenant: TenantRow) => Promise<Result>,
): Promise<Result> {
  return db.transaction().execute(async (transaction) => {
    const tenant = await transaction
      .insertInto('catalog_tenants')
      .values({
        dataid,
        entries: 0,
        next_position: 0,
        indexed_to: 0,
        oldest_seen_ms: nowMs,
        round_started_ms: nowMs,
        round_after: '',
        round_claimed_until_ms: 0,
      })
      .onConflict((conflict) => conflict.column('dataid').doUpdateSet({ dataid }))
      .returningAll()
      .executeTakeFirstOrThrow();
    const result = await change(transaction, tenant);
    await transaction.updateTable('catalog_tenants').set(tenant).where('dataid', '=', dataid).execute();
    return result;
  });
}

/** The counts of every DataID that has entries, or of `only` one. */
export async function countTenants(
  db: Db,
  contestedSinceMs: number,
  only?: number,
): Promise<Map<number, TenantCounts>> {
  let tenants = db.selectFrom('catalog_tenants').select(['dataid', 'entries']);
  let conflicts = db
    .selectFrom('catalog_conflicts')
    .select(({ fn }) => ['dataid', fn.countAll<number>().as('count')])
    .where('contested_ms', '>=', contestedSinceMs)
    .groupBy('dataid');
  if (only !== undefined) {
    tenants = tenants.where('dataid', '=', only);
    conflicts = conflicts.where(keysUnder(keyOf(only)));
  }
  const conflictsOf = new Map((await conflicts.execute()).map(({ dataid, count }) => [dataid, count]));
  const rows = await tenants.execute();
  return new Map(rows.map(({ dataid, entries }) => [dataid, { entries, conflicts: conflictsOf.get(dataid) ?? 0 }]));
}
