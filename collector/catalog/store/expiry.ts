/** Deletes expired entries, and the parts of the search index that little is left of. */
import { sql } from 'kysely';
import { updateConflicts } from './conflicts.ts';
import type { Horizon } from './horizon.ts';
import { keyOf, keysUnder } from './keys.ts';
import type { Db } from './schema.ts';
import { dropSegment, indexNewEntries, positionsBetween, segmentsBetween, type Segment } from './search-index.ts';
import { changeTenant } from './tenants.ts';
import { HISTORY_COLUMNS, readHistory } from './versions.ts';

const ENTRIES_PER_STEP = 1000;
/** A segment is rebuilt once less than this share of its positions is in use. */
const MIN_OCCUPANCY = 1 / 4;

/** The DataIDs that may have something to expire or to compact. */
export async function tenantsToSweep(db: Db, { keptSinceMs }: Horizon): Promise<number[]> {
  const rows = await db
    .selectFrom('catalog_tenants')
    .select('dataid')
    .where((row) => row.or([row('oldest_seen_ms', '<', keptSinceMs), row('indexed_to', '>', row.ref('entries'))]))
    .execute();
  return rows.map(({ dataid }) => dataid);
}

/** How far the sweep of a DataID has come, and the oldest entry that it has kept. */
export interface SweepProgress {
  position: number;
  oldestSeenMs: number;
}

/** Takes one short step, so that reads and writes get their turn. Gives nothing once the DataID is done. */
export function expireSome(
  db: Db,
  dataid: number,
  { nowMs, keptSinceMs }: Horizon,
  progress: SweepProgress = { position: 0, oldestSeenMs: nowMs },
): Promise<SweepProgress | undefined> {
  return changeTenant(db, dataid, nowMs, async (transaction, tenant) => {
    if (tenant.oldest_seen_ms >= keptSinceMs) return undefined;
    const rows = await transaction
      .selectFrom('catalog_entries')
      .select(['position', 'last_seen_ms'])
      .where(positionsBetween(dataid, progress.position, tenant.next_position))
      .orderBy('position')
      .limit(ENTRIES_PER_STEP)
      .execute();
    if (rows.length === 0) {
      const services = transaction.deleteFrom('catalog_services').where(keysUnder(keyOf(dataid)));
      await services.where('last_seen_ms', '<', keptSinceMs).execute();
      tenant.oldest_seen_ms = progress.oldestSeenMs;
      return undefined;
    }

    const position = rows.at(-1)!.position + 1;
    const keptMs = rows.map((row) => row.last_seen_ms).filter((ms) => ms >= keptSinceMs);
    if (keptMs.length < rows.length) {
      const expired = await transaction
        .deleteFrom('catalog_entries')
        .where(positionsBetween(dataid, progress.position, position))
        .where('last_seen_ms', '<', keptSinceMs)
        .returning(HISTORY_COLUMNS)
        .execute();
      tenant.entries -= expired.length;
      const changes = expired.map((row) => ({ before: readHistory(row) }));
      await updateConflicts(transaction, dataid, changes);
    }
    return { position, oldestSeenMs: Math.min(progress.oldestSeenMs, ...keptMs) };
  });
}

export function segmentsOf(db: Db, dataid: number): Promise<Segment[]> {
  return segmentsBetween(db, dataid, 0, Number.MAX_SAFE_INTEGER);
}

/** If few entries are left in `segment`, moves them to new positions and drops it. */
export async function compactSegment(db: Db, segment: Segment, { nowMs }: Horizon): Promise<void> {
  const { dataid, start, stop } = segment;
  await changeTenant(db, dataid, nowMs, async (transaction, tenant) => {
    const inSegment = positionsBetween(dataid, start, stop);
    const survivors = transaction.selectFrom('catalog_entries').where(inSegment);
    const { count } = await survivors.select(sql<number>`count(*)`.as('count')).executeTakeFirstOrThrow();
    if (count >= (stop - start) * MIN_OCCUPANCY || !(await dropSegment(transaction, segment))) return;

    await sql`
      update catalog_entries set position = ${tenant.next_position - 1} + moved.rank
      from (select key, row_number() over (order by position) as rank from catalog_entries where ${inSegment}) as moved
      where catalog_entries.key = moved.key
    `.execute(transaction);
    tenant.next_position += count;
    await indexNewEntries(transaction, tenant);
  });
}
