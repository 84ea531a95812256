/**
 * The schedule of announcements. It lives in the database, so that collectors share each round page by page,
 * and a round goes on when the collector that began it is gone.
 */
import { sql, type RawBuilder, type SqlBool } from 'kysely';
import type { Horizon } from './horizon.ts';
import { keyOf, keysUnder } from './keys.ts';
import type { Db } from './schema.ts';

const ENTRIES_PER_PAGE = 1000;
/** Well within the minute that the default interval leaves of Prometheus's lookback. */
const CLAIM_MS = 15_000;

export interface RoundPage {
  /** An array of Entry, as text, which crosses threads several times faster than objects do. */
  entriesJson: string;
  /** To be handed to `finishPage`; empty on a round's last page. */
  after: string;
}

function isDue(nowMs: number, dueIfStartedBeforeMs: number): RawBuilder<SqlBool> {
  const isUnfinished = sql`round_claimed_until_ms > 0 or round_after <> ''`;
  return sql`round_claimed_until_ms <= ${nowMs} and (${isUnfinished} or round_started_ms < ${dueIfStartedBeforeMs})`;
}

export async function dueTenants(db: Db, dueIfStartedBeforeMs: number, { nowMs }: Horizon): Promise<number[]> {
  const due = db.selectFrom('catalog_tenants').select('dataid').where(isDue(nowMs, dueIfStartedBeforeMs));
  return (await due.orderBy('round_started_ms').execute()).map(({ dataid }) => dataid);
}

/** The next page of a DataID's round, unless another collector has it. */
export async function claimPage(
  db: Db,
  dataid: number,
  dueIfStartedBeforeMs: number,
  { nowMs, liveSinceMs }: Horizon,
): Promise<RoundPage | undefined> {
  const claimed = await db
    .updateTable('catalog_tenants')
    .set({
      round_claimed_until_ms: nowMs + CLAIM_MS,
      round_started_ms: sql`case when round_after = '' then ${nowMs} else round_started_ms end`,
    })
    .where('dataid', '=', dataid)
    .where(isDue(nowMs, dueIfStartedBeforeMs))
    .returning('round_after')
    .executeTakeFirst();
  if (claimed === undefined) return undefined;

  // Silent entries count towards the page, or one query could have to read past a million of them.
  const prefix = keyOf(dataid);
  const { rows } = await sql<{ entries: string | null; count: number; last: string }>`
    select string_agg(case when last_seen_ms >= ${liveSinceMs} then entry end, ',') as entries,
      count(*) as count, max(key) as last
    from (
      select key, entry, last_seen_ms from catalog_entries
      where ${keysUnder(prefix, claimed.round_after)} order by key limit ${ENTRIES_PER_PAGE}
    ) as page
  `.execute(db);
  const { entries, count, last } = rows[0]!;
  return { entriesJson: `[${entries ?? ''}]`, after: count < ENTRIES_PER_PAGE ? '' : last.slice(prefix.length) };
}

export async function finishPage(db: Db, dataid: number, after: string): Promise<void> {
  const progress = { round_after: after, round_claimed_until_ms: 0 };
  await db.updateTable('catalog_tenants').set(progress).where('dataid', '=', dataid).execute();
}
