import { isAmong, upsert } from '../../db/bulk.ts';
import type { Entry, ObservedEntry } from '../../metadata/entry.ts';
import { labelsOfScope } from '../../metadata/scope.ts';
import { updateConflicts } from './conflicts.ts';
import type { Horizon } from './horizon.ts';
import { entryKey, keyOf, keyPart } from './keys.ts';
import type { Db, EntryRow, Tables, TenantRow } from './schema.ts';
import { indexNewEntries } from './search-index.ts';
import { searchTextOf } from './search-terms.ts';
import { changeTenant } from './tenants.ts';
import { currentOf, historyColumns, readHistory, withObservation, type History, type Version } from './versions.ts';

/** What backends should hear at once, rather than in the next round. */
export interface News {
  /** Entries that are new, changed, or back after a long silence. */
  live: Entry[];
  /** Former versions whose `metricmeta_info` series has been replaced by another. */
  retired: Entry[];
}

function rowOf(key: string, history: History, stored: EntryRow | undefined, tenant: TenantRow): EntryRow {
  const { entry } = currentOf(history);
  const searchText = searchTextOf(entry);
  const isFoundAsBefore = stored?.search_text === searchText && stored.type === entry.type;
  return {
    key,
    dataid: entry.dataid,
    position: isFoundAsBefore ? stored.position : tenant.next_position++,
    service_key: keyPart(labelsOfScope(entry).serviceName),
    scope_key: keyPart(entry.scope),
    type: entry.type,
    search_text: searchText,
    ...historyColumns(history),
  };
}

function addNews(news: News, before: Version | undefined, after: Version, { liveSinceMs }: Horizon): void {
  if (after.lastSeenMs < liveSinceMs) return;
  const [old, now] = [before !== undefined && before.lastSeenMs >= liveSinceMs ? before.entry : undefined, after.entry];
  if (JSON.stringify(old) !== JSON.stringify(now)) news.live.push(now);
  if (old !== undefined && (old.unit !== now.unit || old.type !== now.type || old.temporality !== now.temporality)) {
    news.retired.push(old);
  }
}

async function recordServices(db: Db, dataid: number, observed: ObservedEntry[]): Promise<void> {
  const rows = new Map<string, Tables['catalog_services']>();
  for (const [name, entries] of Map.groupBy(observed, (entry) => labelsOfScope(entry).serviceName)) {
    const key = keyOf(dataid, name);
    const lastSeenMs = Math.floor(Math.max(...entries.map((entry) => entry.observedAtMs)));
    if (name !== '') rows.set(key, { key, name: JSON.stringify(name), last_seen_ms: lastSeenMs });
  }
  if (rows.size === 0) return;
  await db
    .insertInto('catalog_services')
    .values([...rows.values()])
    .onConflict((conflict) =>
      conflict
        .column('key')
        .doUpdateSet((row) => ({ last_seen_ms: row.ref('excluded.last_seen_ms') }))
        .whereRef('excluded.last_seen_ms', '>', 'catalog_services.last_seen_ms'),
    )
    .execute();
}

/** Records up to a few thousand observations of one DataID, wholly or not at all. Safe to repeat. */
export function writeEntries(db: Db, observed: ObservedEntry[], maxVersions: number, horizon: Horizon): Promise<News> {
  const { dataid } = observed[0]!;
  const byKey = Map.groupBy(observed, entryKey);
  const keys = [...byKey.keys()].sort();

  return changeTenant(db, dataid, horizon.nowMs, async (transaction, tenant) => {
    const found = await transaction
      .selectFrom('catalog_entries')
      .selectAll()
      .where(isAmong(transaction, 'key', keys))
      .execute();
    const stored = new Map(found.map((row) => [row.key, row]));

    const news: News = { live: [], retired: [] };
    const changes = keys.map((key) => {
      const old = stored.get(key);
      const before = old && readHistory(old);
      let after = before;
      for (const entry of byKey.get(key)!) after = withObservation(after, entry, maxVersions);
      addNews(news, before && currentOf(before), currentOf(after!), horizon);
      return { before, after, row: rowOf(key, after!, old, tenant) };
    });

    const rows = changes.map(({ row }) => row);
    tenant.entries += keys.length - stored.size;
    tenant.oldest_seen_ms = Math.min(tenant.oldest_seen_ms, ...rows.map((row) => row.last_seen_ms));
    await upsert(transaction, 'catalog_entries', ['key'], rows);
    await updateConflicts(transaction, dataid, changes);
    await recordServices(transaction, dataid, observed);
    await indexNewEntries(transaction, tenant);
    return news;
  });
}
