import { sql } from 'kysely';
import type { Db, RangeRow } from './schema.ts';

/** Which partition of how many. */
export interface Seat {
  readonly index: number;
  readonly count: number;
}

/** The one partition of the in-process shuffle. It is numbered apart, so that its ranges outlast a move to a broker. */
export const IN_PROCESS: Seat = { index: -1, count: 1 };

export interface Claim {
  version: number;
  nextOffset: number | undefined;
  purgedMs: Map<number, number>;
}

/** Someone else has written since this owner read, so all that it holds in memory is void. */
export class FencedError extends Error {
  constructor({ index }: Seat) {
    super(`partition ${index} was taken over, or a DataID was purged`);
  }
}

/** Fences the owner before. Two collectors that each shuffle in process would do that for ever, so they only race. */
export async function claim(db: Db, { index }: Seat): Promise<Claim> {
  const raise = index === IN_PROCESS.index ? 0 : 1;
  const { version, next_offset } = await db
    .insertInto('rollup_partitions')
    .values({ id: index, version: 0, next_offset: null })
    .onConflict((conflict) => conflict.column('id').doUpdateSet({ version: sql`rollup_partitions.version + ${raise}` }))
    .returning(['version', 'next_offset'])
    .executeTakeFirstOrThrow();
  const purges = await db.selectFrom('rollup_purges').selectAll().execute();
  const purgedMs = new Map(purges.map(({ dataid, purged_ms }) => [dataid, purged_ms]));
  return { version, nextOffset: next_offset ?? undefined, purgedMs };
}

/** The first statement of a round. It locks the partition until the commit, so a new owner waits for it. */
export async function advance(db: Db, seat: Seat, version: number, nextOffset: number | undefined): Promise<void> {
  const { numUpdatedRows } = await db
    .updateTable('rollup_partitions')
    .set({ version: version + 1, next_offset: nextOffset ?? null })
    .where('id', '=', seat.index)
    .where('version', '=', version)
    .executeTakeFirstOrThrow();
  if (numUpdatedRows === 0n) throw new FencedError(seat);
}

/** The newest message that the partition has from one log. The in-process shuffle writes only whole ranges. */
export async function readRange(db: Db, { index }: Seat, spool: string, dataid: number): Promise<RangeRow> {
  const newest = await db
    .selectFrom('rollup_ranges')
    .selectAll()
    .where('partition_id', 'in', [index, IN_PROCESS.index])
    .where('spool', '=', spool)
    .where('dataid', '=', dataid)
    .orderBy('until_sequence', 'desc')
    .executeTakeFirst();
  const part = newest?.partition_id === index ? newest.part : Infinity;
  return { partition_id: index, spool, dataid, until_sequence: newest?.until_sequence ?? 0, part, seen_ms: 0 };
}
