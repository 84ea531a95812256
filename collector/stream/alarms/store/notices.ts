/** A queue of notices for each DataID and destination. Its head is sent by one collector at a time, so order holds. */
import type { AlertAnswer } from '../../../../contract/alarm-answers.ts';
import { upsert } from '../../../db/bulk.ts';
import type { Round } from '../advance.ts';
import type { Notice } from '../alert.ts';
import type { Db, TenantRow } from './schema.ts';
import { withTenant } from './tenants.ts';

const MAX_WAIT_MS = 24 * 3_600_000;
const MAX_WAITING = 50_000;
const NOTICES_PER_REQUEST = 64;

export interface QueueName {
  dataid: number;
  destination: string;
}

export interface Queues {
  /** How many notices earlier rounds left, by destination. */
  waiting: Map<string, number>;
  /** The destinations that have any, old or new. */
  toSend: Set<string>;
  dropped: { destination: string; reason: 'expired' | 'destination_removed'; notices: number }[];
}

export interface Claim {
  alerts: AlertAnswer[];
  lastSequence: number;
  untilMs: number;
}

export async function queueNotices(db: Db, tenant: TenantRow, notices: Notice[], nowMs: number): Promise<void> {
  const rows = notices.map(({ destination, alert }) => ({
    dataid: tenant.dataid,
    destination,
    sequence: tenant.next_sequence++,
    queued_ms: nowMs,
    claimed_until_ms: 0,
    alert: JSON.stringify(alert),
  }));
  await upsert(db, 'alarm_notices', ['dataid', 'destination', 'sequence'], rows);
}

/** Drops the notices that have nowhere to go, and the oldest of a destination that has been down too long. */
export async function tidyQueues(db: Db, { dataid, destinations, nowMs }: Round): Promise<Queues> {
  const found = await db
    .selectFrom('alarm_notices')
    .select(({ fn }) => ['destination', fn.countAll<number>().as('count'), fn.min('queued_ms').as('oldestMs')])
    .where('dataid', '=', dataid)
    .groupBy('destination')
    .execute();
  const queues: Queues = { waiting: new Map(), toSend: new Set(), dropped: [] };
  for (const { destination, count, oldestMs } of found) {
    const isKnown = destinations.some(({ name }) => name === destination);
    let notices = 0;
    if (!isKnown || count > MAX_WAITING || oldestMs < nowMs - MAX_WAIT_MS) {
      const queue = db.selectFrom('alarm_notices').where('dataid', '=', dataid).where('destination', '=', destination);
      const kept = queue
        .select('sequence')
        .where('queued_ms', '>=', nowMs - MAX_WAIT_MS)
        .orderBy('sequence', 'desc')
        .limit(isKnown ? MAX_WAITING : 0);
      const { numDeletedRows } = await db
        .deleteFrom('alarm_notices')
        .where('dataid', '=', dataid)
        .where('destination', '=', destination)
        .where('sequence', 'not in', kept)
        .executeTakeFirstOrThrow();
      notices = Number(numDeletedRows);
      queues.dropped.push({ destination, reason: isKnown ? 'expired' : 'destination_removed', notices });
    }
    if (count > notices) queues.waiting.set(destination, count - notices);
  }
  return queues;
}

/** Takes the head of a queue until `untilMs`, unless it is empty or being sent. */
export function claimNotices(
  db: Db,
  { dataid, destination }: QueueName,
  nowMs: number,
  untilMs: number,
): Promise<Claim | undefined> {
  return withTenant(db, dataid, async (transaction) => {
    const rows = await transaction
      .selectFrom('alarm_notices')
      .selectAll()
      .where('dataid', '=', dataid)
      .where('destination', '=', destination)
      .orderBy('sequence')
      .limit(NOTICES_PER_REQUEST)
      .execute();
    if (rows[0] === undefined || rows[0].claimed_until_ms > nowMs) return undefined;
    const claimed = rows.map((row) => ({ ...row, claimed_until_ms: untilMs }));
    await upsert(transaction, 'alarm_notices', ['dataid', 'destination', 'sequence'], claimed);
    const alerts = rows.map(({ alert }) => JSON.parse(alert) as AlertAnswer);
    return { alerts, lastSequence: rows.at(-1)!.sequence, untilMs };
  });
}

/** Deletes claimed notices that are done with, or else frees them for another try. */
export function finishClaim(
  db: Db,
  { dataid, destination }: QueueName,
  { lastSequence, untilMs }: Omit<Claim, 'alerts'>,
  isDone: boolean,
): Promise<void> {
  return withTenant(db, dataid, async (transaction) => {
    if (isDone) {
      const queue = transaction.deleteFrom('alarm_notices').where((row) => row.and({ dataid, destination }));
      await queue.where('sequence', '<=', lastSequence).execute();
    } else {
      const freeing = transaction.updateTable('alarm_notices').set({ claimed_until_ms: 0 });
      await freeing.where((row) => row.and({ dataid, destination, claimed_until_ms: untilMs })).execute();
    }
  });
}
