/** Silences are written as they are given: no queue, no merging, and readable by every collector at once. */
import { randomUUID } from 'node:crypto';
import type { NewSilence, Silence } from '../../../../contract/alarm-answers.ts';
import { MAX_WILDCARD_COST, wildcardCostOf } from '../silencer.ts';
import type { Db, Tables } from './schema.ts';
import { withTenant } from './tenants.ts';

const MAX_OPEN_SILENCES = 200;
const MAX_ENDED_SILENCES = 200;

type Row = Tables['alarm_silences'];
type Terms = Pick<Silence, 'rule' | 'alarm' | 'labels' | 'comment'>;

function silenceOf({ id, starts_ms: starts, ends_ms: ends, silence }: Row, nowMs: number): Silence {
  const untilEnded = starts > nowMs ? 'pending' : 'active';
  return { id, ...(JSON.parse(silence) as Terms), starts, ends, state: ends > nowMs ? untilEnded : 'ended' };
}

export async function listSilences(db: Db, dataid: number, nowMs: number): Promise<Silence[]> {
  const all = db.selectFrom('alarm_silences').selectAll().where('dataid', '=', dataid);
  return (await all.orderBy('ends_ms', 'desc').orderBy('id').execute()).map((row) => silenceOf(row, nowMs));
}

function refusalOf(terms: Terms, open: Silence[]): string | undefined {
  if (open.length >= MAX_OPEN_SILENCES) return 'this DataID has as many silences as it may; end one first';
  const [cost, left] = [wildcardCostOf([terms]), Math.max(MAX_WILDCARD_COST - wildcardCostOf(open), 0)];
  if (cost <= left) return undefined;
  return (
    `this silence's wildcards cost ${cost}, and the DataID has ${left} of ${MAX_WILDCARD_COST} left; ` +
    'use exact values or shorter globs with "*" only at the end, or end a silence that has wildcards'
  );
}

export function addSilence(
  db: Db,
  dataid: number,
  given: NewSilence,
  nowMs: number,
): Promise<Silence | { refusal: string }> {
  const { starts = nowMs, duration, ...terms } = given;
  return withTenant(db, dataid, async (transaction) => {
    const silences = await listSilences(transaction, dataid, nowMs);
    const ended = silences.filter(({ state }) => state === 'ended');
    const refusal = refusalOf(
      terms,
      silences.filter(({ state }) => state !== 'ended'),
    );
    if (refusal !== undefined) return { refusal };
    for (const { id } of ended.slice(MAX_ENDED_SILENCES)) {
      await transaction.deleteFrom('alarm_silences').where('dataid', '=', dataid).where('id', '=', id).execute();
    }
    const silence = JSON.stringify(terms satisfies Terms);
    const row = { dataid, id: randomUUID(), starts_ms: starts, ends_ms: starts + duration, silence };
    await transaction.insertInto('alarm_silences').values(row).execute();
    return silenceOf(row, nowMs);
  });
}

/** Ends a silence now, unless it has ended. Returns nothing if the DataID has no such silence. */
export async function endSilence(db: Db, dataid: number, id: string, nowMs: number): Promise<Silence | undefined> {
  return withTenant(db, dataid, async (transaction) => {
    const found = (await listSilences(transaction, dataid, nowMs)).find((silence) => silence.id === id);
    if (found === undefined || found.state === 'ended') return found;
    const ending = transaction
      .updateTable('alarm_silences')
      .set({ starts_ms: Math.min(found.starts, nowMs), ends_ms: nowMs });
    const row = await ending.where('dataid', '=', dataid).where('id', '=', id).returningAll().executeTakeFirstOrThrow();
    return silenceOf(row, nowMs);
  });
}
