/**
 * An inverted index in ordinary tables. The databases' own trigram indexes differ in what they match, cannot find
 * words of one or two characters, which most Chinese ones are, and in PostgreSQL depend on an extension and a locale.
 * Entries are indexed a segment at a time, and a segment never changes: the positions that entries leave stay empty.
 */
import { sql, type RawBuilder, type SqlBool } from 'kysely';
import { isAmong } from '../../db/bulk.ts';
import { bucketOf, BUCKETS, Candidates, SEGMENT_SIZE, SegmentBuilder } from './postings.ts';
import type { Db, Tables, TenantRow } from './schema.ts';
import { FACETS, forEachTerm } from './search-terms.ts';

export type Segment = Tables['catalog_segments'];

const ROWS_PER_READ = 512;
/** Reading one more list from a segment costs about as much as checking this many of its entries. */
const CHECKS_PER_LIST = 4;
/** No more entries than this are left to be checked while there are terms to try. */
const MAX_CHECKS = 3000;

const slotOf = (start: number, bucket: number): number => start * BUCKETS + bucket;

export function positionsBetween(dataid: number, from: number, to: number): RawBuilder<SqlBool> {
  return sql`dataid = ${dataid} and position >= ${from} and position < ${to}`;
}

/** Adds entries from `start` on until the segment is full, and gives the position that it stops at. */
async function fill(db: Db, builder: SegmentBuilder, dataid: number, start: number): Promise<number> {
  for (let from = start; from < start + SEGMENT_SIZE; from += ROWS_PER_READ) {
    const rows = await db
      .selectFrom('catalog_entries')
      .select(['position', 'search_text', ...FACETS])
      .where(positionsBetween(dataid, from, from + ROWS_PER_READ))
      .orderBy('position')
      .execute();
    for (const row of rows) {
      if (builder.isFull) return row.position;
      const offset = row.position - start;
      forEachTerm(row, (term) => builder.add(term, offset));
    }
  }
  return start + SEGMENT_SIZE;
}

/** Leaves less than a segment's worth of entries unindexed, which is few enough for a search to read. */
export async function indexNewEntries(db: Db, tenant: TenantRow): Promise<void> {
  while (tenant.next_position - tenant.indexed_to >= SEGMENT_SIZE) {
    const { dataid, indexed_to: start } = tenant;
    const builder = new SegmentBuilder();
    const stop = await fill(db, builder, dataid, start);
    const rows = Array.from(builder.finish(), ({ bucket, lists }) => ({ dataid, slot: slotOf(start, bucket), lists }));
    if (rows.length > 0) await db.insertInto('catalog_postings').values(rows).execute();
    await db.insertInto('catalog_segments').values({ dataid, start, stop }).execute();
    tenant.indexed_to = stop;
  }
}

/** False if it was gone already. */
export async function dropSegment(db: Db, { dataid, start, stop }: Segment): Promise<boolean> {
  const segment = db.deleteFrom('catalog_segments').where((row) => row.and({ dataid, start, stop }));
  if ((await segment.executeTakeFirstOrThrow()).numDeletedRows === 0n) return false;
  await db
    .deleteFrom('catalog_postings')
    .where('dataid', '=', dataid)
    .where('slot', '>=', slotOf(start, 0))
    .where('slot', '<', slotOf(start, BUCKETS))
    .execute();
  return true;
}

export function segmentsBetween(db: Db, dataid: number, from: number, to: number): Promise<Segment[]> {
  const segments = db.selectFrom('catalog_segments').selectAll().where('dataid', '=', dataid);
  return segments.where('stop', '>', from).where('start', '<', to).orderBy('start').execute();
}

type BucketReader = (segment: Segment, term: number) => Uint8Array | undefined;

async function readBuckets(db: Db, segments: Segment[], terms: number[]): Promise<BucketReader> {
  const slots = segments.flatMap(({ start }) => terms.map((term) => slotOf(start, bucketOf(term))));
  const rows = await db
    .selectFrom('catalog_postings')
    .select(['slot', 'lists'])
    .where('dataid', '=', segments[0]!.dataid)
    .where(isAmong(db, 'slot', slots))
    .execute();
  const bySlot = new Map(rows.map((row) => [row.slot, row.lists]));
  return ({ start }, term) => bySlot.get(slotOf(start, bucketOf(term)));
}

/** Orders `terms` by how few entries of `sample` have them. */
export async function rarestFirst(db: Db, terms: number[], sample: Segment): Promise<number[]> {
  if (terms.length === 1) return terms;
  const bucket = await readBuckets(db, [sample], terms);
  const counted = terms.map((term) => {
    const having = new Candidates();
    having.narrow(term, bucket(sample, term));
    return { term, count: having.count };
  });
  return counted.sort((a, b) => a.count - b.count || a.term - b.term).map(({ term }) => term);
}

/** Rising positions in `segments`, among which are all the entries that have every term. */
export async function findCandidates(db: Db, segments: Segment[], terms: number[]): Promise<IteratorObject<number>> {
  let open = segments.map((segment) => ({ segment, candidates: new Candidates() }));
  let count = Infinity;
  for (let used = 0; used < terms.length && count > open.length * CHECKS_PER_LIST; used = used * 2 + 1) {
    const next = terms.slice(used, used * 2 + 1);
    const bucket = await readBuckets(
      db,
      open.map(({ segment }) => segment),
      next,
    );
    for (const { segment, candidates } of open) next.forEach((term) => candidates.narrow(term, bucket(segment, term)));
    open = open.filter(({ candidates }) => candidates.count > 0);

    const before = count;
    count = open.reduce((sum, { candidates }) => sum + candidates.count, 0);
    // When more terms remove next to nothing, those that are left most likely match.
    if (count <= MAX_CHECKS && count > before * 0.9) break;
  }
  return open.values().flatMap(({ segment, candidates }) => candidates.offsets().map((at) => segment.start + at));
}
