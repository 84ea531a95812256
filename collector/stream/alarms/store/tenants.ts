import { sql } from 'kysely';
import { deleteInPieces } from '../../../db/delete-in-pieces.ts';
import { NOT_ENDED, type Db, type TenantRow } from './schema.ts';

/** Runs `change` in a transaction that holds the DataID's lock, and saves what it did to `tenant`. */
export function withTenant<Result>(
  db: Db,
  dataid: number,
  change: (transaction: Db, tenant: TenantRow) => Promise<Result>,
): Promise<Result> {
  return db.transaction().execute(async (transaction) => {
    const fresh = { dataid, holder: '', held_until_ms: 0, next_sequence: 0, tested_until_ms: 0, problems: '[]' };
    const upsert = transaction.insertInto('alarm_tenants').values(fresh);
    const tenant = await upsert
      .onConflict((conflict) => conflict.column('dataid').doUpdateSet({ dataid }))
      .returningAll()
      .executeTakeFirstOrThrow();
    const result = await change(transaction, tenant);
    await transaction.updateTable('alarm_tenants').set(tenant).where('dataid', '=', dataid).execute();
    return result;
  });
}

/** DataIDs with an alert that fires or a notice that waits, which need rounds even if they have no alarm left. */
export async function busyTenants(db: Db): Promise<number[]> {
  const rows = await db
    .selectFrom('alarm_tenants as tenant')
    .select('dataid')
    .where((row) =>
      row.or([
        row.exists(
          row
            .selectFrom('alarm_alerts')
            .select('id')
            .whereRef('dataid', '=', 'tenant.dataid')
            .where('ended_ms', '=', NOT_ENDED),
        ),
        row.exists(row.selectFrom('alarm_notices').select('sequence').whereRef('dataid', '=', 'tenant.dataid')),
      ]),
    )
    .execute();
  return rows.map(({ dataid }) => dataid);
}

/** Lets the other collectors take over at once. */
export async function releaseTenants(db: Db, holder: string): Promise<void> {
  await db.updateTable('alarm_tenants').set({ held_until_ms: 0 }).where('holder', '=', holder).execute();
}

export async function forgetBefore(db: Db, keptSinceMs: number): Promise<void> {
  const key = ['dataid', 'id'];
  await deleteInPieces(db, { table: 'alarm_alerts', key }, sql`ended_ms < ${keptSinceMs}`);
  await deleteInPieces(db, { table: 'alarm_silences', key }, sql`ends_ms < ${keptSinceMs}`);
}

/** The row stays, with no holder, so that a round under way cannot write and no sequence is used twice. */
export function purgeTenant(db: Db, dataid: number): Promise<void> {
  return withTenant(db, dataid, async (transaction, tenant) => {
    Object.assign(tenant, { holder: '', held_until_ms: 0, tested_until_ms: 0, problems: '[]' });
    for (const table of ['alarm_alerts', 'alarm_notices', 'alarm_silences'] as const) {
      await transaction.deleteFrom(table).where('dataid', '=', dataid).execute();
    }
  });
}
