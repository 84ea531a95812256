import type { AlarmProblem, AlertsAnswer, AlertsQuery } from '../../../../contract/alarm-answers.ts';
import { alarmKey } from '../advance.ts';
import { answerOf, type Alert } from '../alert.ts';
import { silencerOf } from '../silencer.ts';
import { NOT_ENDED, type Db } from './schema.ts';
import { listSilences } from './silences.ts';

/** An alarm that flaps on many series would otherwise fill the disk within `alarms.retention`. */
const MAX_RESOLVED = 10_000;

export async function firingAlerts(db: Db, dataid: number): Promise<Alert[]> {
  const rows = await db
    .selectFrom('alarm_alerts')
    .select('alert')
    .where('dataid', '=', dataid)
    .where('ended_ms', '=', NOT_ENDED)
    .execute();
  return rows.map(({ alert }) => JSON.parse(alert) as Alert);
}

export async function trimResolved(db: Db, dataid: number): Promise<void> {
  const newestToGo = db
    .selectFrom('alarm_alerts')
    .select('ended_ms')
    .where('dataid', '=', dataid)
    .where('ended_ms', '<', NOT_ENDED)
    .orderBy('ended_ms', 'desc')
    .limit(1)
    .offset(MAX_RESOLVED);
  await db.deleteFrom('alarm_alerts').where('dataid', '=', dataid).where('ended_ms', '<', newestToGo).execute();
}

export async function findAlerts(db: Db, dataid: number, query: AlertsQuery, nowMs: number): Promise<AlertsAnswer> {
  let matching = db.selectFrom('alarm_alerts').where('dataid', '=', dataid);
  if (query.rule !== undefined) matching = matching.where('rule', '=', query.rule);
  if (query.state !== undefined) matching = matching.where('ended_ms', query.state === 'firing' ? '=' : '<', NOT_ENDED);
  const { total } = await matching.select(({ fn }) => fn.countAll<number>().as('total')).executeTakeFirstOrThrow();
  const rows = await matching
    .select('alert')
    .orderBy('ended_ms', 'desc')
    .orderBy('started_ms', 'desc')
    .orderBy('id')
    .limit(query.limit)
    .execute();
  // A silence shows as soon as it is written, not only after the next round.
  const silencedBy = silencerOf(await listSilences(db, dataid, nowMs), dataid);
  const alerts = rows.map((row) => answerOf(JSON.parse(row.alert) as Alert));
  for (const alert of alerts) if (alert.ended === undefined) alert.silenced_by = silencedBy(alert);
  return { alerts, total };
}

export interface Summary {
  /** By `alarmKey`. */
  firing: Map<string, number>;
  problems: AlarmProblem[];
  testedUntilMs: number;
}

export async function summarize(db: Db, dataid: number): Promise<Summary> {
  const tenant = await db.selectFrom('alarm_tenants').selectAll().where('dataid', '=', dataid).executeTakeFirst();
  const byAlarm = Map.groupBy(await firingAlerts(db, dataid), ({ rule, alarm }) => alarmKey(rule, alarm));
  return {
    firing: new Map(Array.from(byAlarm, ([key, alerts]) => [key, alerts.length])),
    problems: JSON.parse(tenant?.problems ?? '[]') as AlarmProblem[],
    testedUntilMs: tenant?.tested_until_ms ?? 0,
  };
}
