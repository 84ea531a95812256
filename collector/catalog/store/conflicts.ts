/** Keeps each metric's meanings, and from them the table of conflicts, in step with its entries. */
import { isAmong, upsert } from '../../db/bulk.ts';
import { keyOf, keysUnder } from './keys.ts';
import { claimsOf, disputes, isUndermined, meaningsOf, type Meanings } from './meanings.ts';
import type { Db, Tables } from './schema.ts';
import { currentOf, HISTORY_COLUMNS, readHistory, type History } from './versions.ts';

/** What happened to one entry. A new one has no `before`, and an expired one no `after`. */
export interface Change {
  before?: History;
  after?: History;
}

export async function historiesOfMetric(db: Db, metricKey: string): Promise<History[]> {
  const query = db.selectFrom('catalog_entries').select(HISTORY_COLUMNS).where(keysUnder(metricKey));
  return (await query.orderBy('key').execute()).map(readHistory);
}

/** Call it once `changes` have been written, in the same transaction. */
export async function updateConflicts(db: Db, dataid: number, changes: Change[]): Promise<void> {
  const byMetric = Map.groupBy(changes, ({ before, after }) => keyOf(dataid, currentOf(after ?? before!).entry.metric));
  const rows = await db
    .selectFrom('catalog_metrics')
    .selectAll()
    .where(isAmong(db, 'key', [...byMetric.keys()]))
    .execute();
  const stored = new Map(rows.map((row) => [row.key, JSON.parse(row.meanings) as Meanings]));

  const metrics: Tables['catalog_metrics'][] = [];
  const conflicts: Tables['catalog_conflicts'][] = [];
  const gone: string[] = [];
  const settled: string[] = [];
  for (const [key, ofMetric] of byMetric) {
    const old = stored.get(key) ?? [];
    const withdrawn = ofMetric.flatMap(({ before }) => (before === undefined ? [] : claimsOf(before)));
    const made = ofMetric.flatMap(({ after }) => (after === undefined ? [] : claimsOf(after)));
    const meanings = meaningsOf(
      isUndermined(old, withdrawn, made) ? (await historiesOfMetric(db, key)).flatMap(claimsOf) : [...old, ...made],
    );

    if (meanings.length === 0) gone.push(key);
    else metrics.push({ key, meanings: JSON.stringify(meanings) });
    const [latest] = disputes(meanings);
    if (latest !== undefined) conflicts.push({ key, dataid, contested_ms: latest[2] });
    else if (disputes(old).length > 0) settled.push(key);
  }

  await upsert(db, 'catalog_metrics', ['key'], metrics);
  await upsert(db, 'catalog_conflicts', ['key'], conflicts);
  if (gone.length > 0)
    await db
      .deleteFrom('catalog_metrics')
      .where(isAmong(db, 'key', gone))
      .execute();
  if (settled.length > 0)
    await db
      .deleteFrom('catalog_conflicts')
      .where(isAmong(db, 'key', settled))
      .execute();
}
