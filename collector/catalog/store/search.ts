import { sql, type RawBuilder, type SqlBool } from 'kysely';
import type { CatalogFilter } from '../../../contract/catalog.ts';
import { isAmong } from '../../db/bulk.ts';
import { keyPart } from './keys.ts';
import type { Db, TenantRow } from './schema.ts';
import { findCandidates, positionsBetween, rarestFirst, segmentsBetween } from './search-index.ts';
import { termsOfQuery, wordsOf, type Facets } from './search-terms.ts';

/** Sorting every match of a common word would take too long, so matches are sorted in runs of this many. */
const RUN_LENGTH = 1000;

export interface Criteria {
  /** Index terms that every match has; none if everything matches. */
  terms: number[];
  condition: RawBuilder<SqlBool>;
}

/** Where a search goes on: in the run of positions from `from` up to `to`, after a key. `to` is 0 for a new run. */
export interface SearchCursor {
  from: number;
  to: number;
  after: string;
}

interface Match {
  position: number;
  key: string;
}

export function criteriaOf({ q = '', service, scope, type }: CatalogFilter, keptSinceMs: number): Criteria {
  const words = wordsOf(q);
  const facets: Partial<Facets> = {
    ...(service && { service_key: keyPart(service) }),
    ...(scope && { scope_key: keyPart(scope) }),
    ...(type && { type }),
  };
  const conditions = [
    sql`last_seen_ms >= ${keptSinceMs}`,
    ...Object.entries(facets).map(([column, value]) => sql`${sql.ref(column)} = ${value}`),
    ...words.map((word) => sql`search_text like ${`%${word.replace(/[!%_]/g, '!$&')}%`} escape '!'`),
  ];
  return { terms: termsOfQuery(words, facets), condition: sql`${sql.join(conditions, sql` and `)}` };
}

/** The first run of matches from position `from` up to `to`. */
async function findRun(db: Db, tenant: TenantRow, criteria: Criteria, from: number, to: number): Promise<Match[]> {
  const { dataid, indexed_to: indexedTo } = tenant;
  const run: Match[] = [];
  async function check(positions: RawBuilder<SqlBool>): Promise<void> {
    const matches = db.selectFrom('catalog_entries').select(['position', 'key']).where(positions);
    const rest = RUN_LENGTH - run.length;
    run.push(...(await matches.where(criteria.condition).orderBy('position').limit(rest).execute()));
  }

  const segments = await segmentsBetween(db, dataid, from, Math.min(to, indexedTo));
  const terms = segments.length === 0 ? [] : await rarestFirst(db, criteria.terms, segments[segments.length >>> 1]!);
  // A common word fills the run from the first few segments; a rare one needs them all, in few round trips.
  for (let size = 2; segments.length > 0 && run.length < RUN_LENGTH; size *= 4) {
    const found = await findCandidates(db, segments.splice(0, size), terms);
    const candidates = found.filter((position) => position >= from && position < to);
    while (run.length < RUN_LENGTH) {
      const positions: number[] = [];
      for (let next = candidates.next(); !next.done; next = candidates.next()) {
        if (positions.push(next.value) === RUN_LENGTH) break;
      }
      if (positions.length === 0) break;
      await check(sql`dataid = ${dataid} and ${isAmong(db, 'position', positions)}`);
    }
  }
  if (run.length < RUN_LENGTH) await check(positionsBetween(dataid, Math.max(from, indexedTo), to));
  return run;
}

/** The keys of a page of matches, and where the next page starts. */
export async function searchKeys(
  db: Db,
  dataid: number,
  criteria: Criteria,
  start: SearchCursor,
  limit: number,
): Promise<{ keys: string[]; next?: SearchCursor }> {
  const tenant = await db.selectFrom('catalog_tenants').selectAll().where('dataid', '=', dataid).executeTakeFirst();
  const keys: string[] = [];
  for (let { from, to, after } = start; tenant !== undefined && from < tenant.next_position;) {
    if (keys.length === limit) return { keys, next: { from, to, after } };
    const run = await findRun(db, tenant, criteria, from, to || tenant.next_position);
    to ||= run.length === RUN_LENGTH ? run.at(-1)!.position + 1 : tenant.next_position;

    const unread = run.map(({ key }) => key).filter((key) => key > after);
    keys.push(...unread.sort().splice(0, limit - keys.length));
    if (unread.length > 0) after = keys.at(-1)!;
    else [from, to, after] = [to, 0, ''];
  }
  return { keys };
}
