import { sql, type Kysely } from 'kysely';
import { isSqlite } from './bulk.ts';

const PAGES_PER_STEP = 256;
/** New rows soon fill this much, so giving it back would only move pages to and fro. */
const SPARE_SHARE = 0.1;

/** Gives a little of a SQLite file's free space back to the disk, and says whether to go on. */
export async function shrinkSome<Tables>(db: Kysely<Tables>): Promise<boolean> {
  if (!isSqlite(db)) return false;
  const freePages = async (): Promise<{ free: number; total: number }> => {
    const { rows } = await sql<{ free: number; total: number }>`
      select freelist_count as free, page_count as total from pragma_freelist_count, pragma_page_count
    `.execute(db);
    return rows[0]!;
  };
  const { free, total } = await freePages();
  if (free <= total * SPARE_SHARE) return false;
  // Node runs only the first step of this pragma, which frees one page.
  await db.transaction().execute(async (transaction) => {
    const step = sql`pragma incremental_vacuum(1)`.compile(transaction);
    for (let page = 0; page < Math.min(free, PAGES_PER_STEP); page++) await transaction.executeQuery(step);
  });
  // Only a checkpoint cuts the file.
  await sql`pragma wal_checkpoint(passive)`.execute(db);
  return (await freePages()).free < free;
}
