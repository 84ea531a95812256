/** A round reads rows outside any transaction, so it takes the DataID first and writes only if it still has it. */
import type { AlarmProblem } from '../../../../contract/alarm-answers.ts';
import { upsert } from '../../../db/bulk.ts';
import { advance, alarmKey, type Round } from '../advance.ts';
import type { Alert } from '../alert.ts';
import { silencerOf } from '../silencer.ts';
import { firingAlerts, trimResolved } from './alerts.ts';
import { queueNotices, tidyQueues, type Queues } from './notices.ts';
import { NOT_ENDED, type Db } from './schema.ts';
import { listSilences } from './silences.ts';
import { withTenant } from './tenants.ts';

export interface Lease {
  holder: string;
  nowMs: number;
  lastsMs: number;
}

export interface Opening {
  /** The series that fire, by `alarmKey`. Left out if another collector has the DataID. */
  firing?: Map<string, string[]>;
  /** Of the last round, whoever ran it. */
  problems: AlarmProblem[];
  testedUntilMs: number;
}

export function openRound(db: Db, dataid: number, { holder, nowMs, lastsMs }: Lease): Promise<Opening> {
  return withTenant(db, dataid, async (transaction, tenant) => {
    const last = { problems: JSON.parse(tenant.problems) as AlarmProblem[], testedUntilMs: tenant.tested_until_ms };
    if (tenant.holder !== holder && tenant.held_until_ms > nowMs) return last;
    tenant.holder = holder;
    tenant.held_until_ms = nowMs + lastsMs;
    const byAlarm = Map.groupBy(await firingAlerts(transaction, dataid), ({ rule, alarm }) => alarmKey(rule, alarm));
    return { ...last, firing: new Map(Array.from(byAlarm, ([key, alerts]) => [key, alerts.map((one) => one.series)])) };
  });
}

export interface Closing extends Round {
  holder: string;
  problems: AlarmProblem[];
}

/** Saves the alerts and the notices that they call for, together. Returns nothing if the DataID was taken over. */
export function closeRound(db: Db, round: Closing): Promise<Queues | undefined> {
  const { dataid, nowMs } = round;
  return withTenant(db, dataid, async (transaction, tenant) => {
    if (tenant.holder !== round.holder) return undefined;
    tenant.tested_until_ms = round.testedUntilMs;
    tenant.problems = JSON.stringify(round.problems);

    const before = await firingAlerts(transaction, dataid);
    const queues = await tidyQueues(transaction, round);
    const silencedBy = silencerOf(await listSilences(transaction, dataid, nowMs), dataid);
    const { alerts, notices } = advance(before, round, { silencedBy, backedUp: new Set(queues.waiting.keys()) });

    await saveChanged(transaction, dataid, before, alerts);
    await queueNotices(transaction, tenant, notices, nowMs);
    return { ...queues, toSend: new Set([...queues.waiting.keys(), ...notices.map((one) => one.destination)]) };
  });
}

async function saveChanged(db: Db, dataid: number, before: Alert[], after: Alert[]): Promise<void> {
  const stored = new Set(before.map((alert) => JSON.stringify(alert)));
  const rows = after
    .map((alert) => {
      const { id, rule, started, ended = NOT_ENDED } = alert;
      return { dataid, id, rule, started_ms: started, ended_ms: ended, alert: JSON.stringify(alert) };
    })
    .filter(({ alert }) => !stored.has(alert));
  await upsert(db, 'alarm_alerts', ['dataid', 'id'], rows);
  if (rows.some((row) => row.ended_ms !== NOT_ENDED)) await trimResolved(db, dataid);
}
