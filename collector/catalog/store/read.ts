/** Answers the read API. Every query is bound to the DataID that it is given. */
import type { CatalogFilter, ConflictField } from '../../../contract/catalog.ts';
import { isAmong } from '../../db/bulk.ts';
import type { Entry } from '../../metadata/entry.ts';
import { historiesOfMetric } from './conflicts.ts';
import type { Horizon } from './horizon.ts';
import { keyOf, keysUnder } from './keys.ts';
import { claimsOfVersion, disputes, meaningsOf, rivalOf } from './meanings.ts';
import type { Db, EntryRow } from './schema.ts';
import { criteriaOf, searchKeys, type SearchCursor } from './search.ts';
import { countTenants, type TenantCounts } from './tenants.ts';
import { currentOf, HISTORY_COLUMNS, readHistory, type History, type Version } from './versions.ts';

const MAX_ENTRIES_PER_CONFLICT = 100;
/** A page of conflicts ends early once this many entries have been read for it. */
const MAX_ENTRIES_READ = 5000;
const MAX_SERVICES = 10_000;

export interface Paging {
  limit: number;
  /** A listing in key order uses only `after`. */
  cursor?: SearchCursor;
}

export interface Page<Item> {
  items: Item[];
  next?: SearchCursor;
}

export interface StoredConflict {
  metric: string;
  fields: ConflictField[];
  entryCount: number;
  entries: Version[];
}

export interface Summary extends TenantCounts {
  services: string[];
}

const START: SearchCursor = { from: 0, to: 0, after: '' };

/** The part of a cursor's key that lies under `prefix`. A cursor from another query starts afresh. */
function restOf(prefix: string, { after }: SearchCursor): string {
  return after.startsWith(prefix) ? after.slice(prefix.length) : '';
}

async function findRows<Column extends keyof EntryRow>(
  db: Db,
  dataid: number,
  query: CatalogFilter & Paging,
  columns: readonly Column[],
  horizon: Horizon,
): Promise<Page<Pick<EntryRow, Column>>> {
  const { metric, limit, cursor = START } = query;
  const criteria = criteriaOf(query, horizon.keptSinceMs);
  const entries = db
    .selectFrom('catalog_entries')
    .select(['key', ...columns])
    .$castTo<Pick<EntryRow, Column | 'key'>>();

  if (metric || criteria.terms.length === 0) {
    const prefix = metric ? keyOf(dataid, metric) : keyOf(dataid);
    const unread = entries.where(keysUnder(prefix, restOf(prefix, cursor))).where(criteria.condition);
    const rows = await unread
      .orderBy('key')
      .limit(limit + 1)
      .execute();
    if (rows.length <= limit) return { items: rows };
    return { items: rows.slice(0, limit), next: { ...START, after: rows[limit - 1]!.key } };
  }

  const { keys, next } = await searchKeys(db, dataid, criteria, cursor, limit);
  const rows = keys.length === 0 ? [] : await entries.where(isAmong(db, 'key', keys)).execute();
  const byKey = new Map(rows.map((row) => [row.key, row]));
  return { items: keys.flatMap((key) => byKey.get(key) ?? []), next };
}

/** Each entry's current version, with the time that the entry itself was first seen. */
export async function findEntries(
  db: Db,
  dataid: number,
  query: CatalogFilter & Paging,
  horizon: Horizon,
): Promise<Page<Version>> {
  const { items, next } = await findRows(db, dataid, query, ['entry', 'first_seen_ms', 'last_seen_ms'], horizon);
  const versions = items.map((row) => ({
    entry: JSON.parse(row.entry) as Entry,
    firstSeenMs: row.first_seen_ms,
    lastSeenMs: row.last_seen_ms,
  }));
  return { items: versions, next };
}

export async function findHistories(
  db: Db,
  dataid: number,
  query: CatalogFilter & Paging,
  horizon: Horizon,
): Promise<Page<History>> {
  const { items, next } = await findRows(db, dataid, query, HISTORY_COLUMNS, horizon);
  return { items: items.map(readHistory), next };
}

function conflictAmong(histories: History[], sinceMs: number): StoredConflict | undefined {
  const parties = histories
    .flatMap((history) => [{ ...currentOf(history), firstSeenMs: history.firstSeenMs }, rivalOf(history) ?? []].flat())
    .filter(({ lastSeenMs }) => lastSeenMs >= sinceMs);
  const fields = disputes(meaningsOf(parties.flatMap(claimsOfVersion))).map(([field]) => field);
  if (fields.length === 0) return undefined;

  // Sides take turns at the places, so that the one service that differs from a thousand is shown.
  const sides = Map.groupBy(parties, (party) => JSON.stringify(claimsOfVersion({ ...party, lastSeenMs: 0 })));
  const ranked = [...sides.values()].flatMap((side) => side.map((party, rank) => ({ party, rank })));
  ranked.sort((a, b) => a.rank - b.rank);
  const shown = new Set(ranked.slice(0, MAX_ENTRIES_PER_CONFLICT).map(({ party }) => party));
  const entries = parties.filter((party) => shown.has(party));
  return { metric: entries[0]!.entry.metric, fields: fields.sort(), entryCount: parties.length, entries };
}

export async function findConflicts(
  db: Db,
  dataid: number,
  { metric, limit, cursor = START }: Pick<CatalogFilter, 'metric'> & Paging,
  { contestedSinceMs }: Horizon,
): Promise<Page<StoredConflict>> {
  const prefix = keyOf(dataid);
  const rows = await db
    .selectFrom('catalog_conflicts')
    .select('key')
    .where(keysUnder(prefix, restOf(prefix, cursor)))
    .where('contested_ms', '>=', contestedSinceMs)
    .$if(Boolean(metric), (query) => query.where('key', '=', keyOf(dataid, metric!)))
    .orderBy('key')
    .limit(limit + 1)
    .execute();

  const items: StoredConflict[] = [];
  let entriesRead = 0;
  for (const [index, { key }] of rows.entries()) {
    if (index === limit || entriesRead >= MAX_ENTRIES_READ) {
      return { items, next: { ...START, after: rows[index - 1]!.key } };
    }
    const histories = await historiesOfMetric(db, key);
    entriesRead += histories.length;
    const conflict = conflictAmong(histories, contestedSinceMs);
    if (conflict !== undefined) items.push(conflict);
  }
  return { items };
}

export async function summarize(db: Db, dataid: number, horizon: Horizon): Promise<Summary> {
  const counts = (await countTenants(db, horizon.contestedSinceMs, dataid)).get(dataid);
  const services = await db
    .selectFrom('catalog_services')
    .select('name')
    .where(keysUnder(keyOf(dataid)))
    .where('last_seen_ms', '>=', horizon.keptSinceMs)
    .orderBy('key')
    .limit(MAX_SERVICES)
    .execute();
  return { entries: 0, conflicts: 0, ...counts, services: services.map(({ name }) => JSON.parse(name) as string) };
}
