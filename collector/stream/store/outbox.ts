import type { ExportTarget } from '../../../contract/rollup.ts';
import { IN_PROCESS, type Seat } from './partitions.ts';
import type { Db, OutboxRow } from './schema.ts';

/** Something for one target, before it is stored. */
export interface Letter {
  target: ExportTarget;
  dataid: number;
  payload: string;
}

export type OutboxKey = Pick<OutboxRow, 'partition_id' | 'id'>;
export type Waiting = OutboxKey & Pick<OutboxRow, 'dataid' | 'payload'>;

const LETTERS_PER_ROUND = 1_000_000;
const LETTERS_PER_TAKE = 16;

/** A partition's version rises with each round, so its letters are numbered in the order of their writing. */
export async function post(db: Db, { index }: Seat, version: number, letters: Letter[], nowMs: number): Promise<void> {
  for (const [at, letter] of letters.entries()) {
    const row = { ...letter, partition_id: index, id: version * LETTERS_PER_ROUND + at, created_ms: nowMs };
    await db.insertInto('rollup_outbox').values(row).execute();
  }
}

/** The oldest letters of these partitions. What was left under the other kind of shuffle is taken too. */
export async function take(db: Db, target: ExportTarget, seats: Seat[], exceptDataids: number[]): Promise<Waiting[]> {
  const indexes = seats.map(({ index }) => index);
  if (indexes.length === 0) return [];
  if (indexes.includes(0)) indexes.push(IN_PROCESS.index);
  return db
    .selectFrom('rollup_outbox')
    .select(['partition_id', 'id', 'dataid', 'payload'])
    .where('target', '=', target)
    .$if(!seats.includes(IN_PROCESS), (query) => query.where('partition_id', 'in', indexes))
    .$if(exceptDataids.length > 0, (query) => query.where('dataid', 'not in', exceptDataids))
    .orderBy('partition_id')
    .orderBy('id')
    .limit(LETTERS_PER_TAKE)
    .execute();
}

export async function settle(db: Db, target: ExportTarget, letters: OutboxKey[]): Promise<void> {
  if (letters.length === 0) return;
  await db
    .deleteFrom('rollup_outbox')
    .where('target', '=', target)
    .where((is) => is.or(letters.map(({ partition_id, id }) => is.and({ partition_id, id }))))
    .execute();
}
