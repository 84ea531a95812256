/** From the alerts that fire and what the latest test found, to the alerts after it and who must be told. */
import { hash } from 'node:crypto';
import { repeatIntervalMs, type Alarm, type Destination } from '../../../contract/alarm.ts';
import { STEP_MS } from '../../../contract/rollup-answers.ts';
import { answerOf, labelsFor, messageFor, type Alert, type Notice } from './alert.ts';
import type { Breach } from './breaches.ts';
import type { Silencer } from './silencer.ts';

export interface Verdict {
  rule: string;
  alarm: Alarm;
  /** Left out if the rows were not read this time. Its alerts then stay as they are. */
  breaches?: Breach[];
}

/** One test of all of a DataID's alarms. */
export interface Round {
  dataid: number;
  nowMs: number;
  /** The end of the window's last minute. */
  testedUntilMs: number;
  verdicts: Verdict[];
  /** Those that the DataID may use. */
  destinations: Pick<Destination, 'name' | 'type' | 'repeat_interval'>[];
}

interface Surroundings {
  silencedBy: Silencer;
  /** Destinations with notices still waiting, which a repeat would only add to. */
  backedUp: ReadonlySet<string>;
}

export const alarmKey = (rule: string, alarm: string): string => `${rule}/${alarm}`;

/** With an alarm's labels changed it is another alert, as it is to an Alertmanager. */
const identityOf = ({ series, labels }: Pick<Alert, 'series' | 'labels'>): string => series + JSON.stringify(labels);

/** Returns every alert that fired before or fires now. Those that have just resolved have `ended`. */
export function advance(firing: Alert[], round: Round, around: Surroundings): { alerts: Alert[]; notices: Notice[] } {
  const byAlarm = Map.groupBy(firing, ({ rule, alarm }) => alarmKey(rule, alarm));
  const notices: Notice[] = [];
  const alerts = round.verdicts.flatMap((verdict) => {
    const key = alarmKey(verdict.rule, verdict.alarm.name);
    const before = byAlarm.get(key) ?? [];
    byAlarm.delete(key);
    return alertsAfter(before, verdict, round).map((alert) =>
      notify(alert, verdict.alarm.destinations, round, around, notices),
    );
  });
  // What is left belongs to alarms that were removed or suspended.
  for (const alert of [...byAlarm.values()].flat()) {
    alerts.push(notify(ended(alert, round.nowMs), [], round, around, notices));
  }
  return { alerts, notices };
}

/** Another collector's clock may have started the alert. */
const ended = (alert: Alert, nowMs: number): Alert => ({ ...alert, ended: Math.max(nowMs, alert.started) });

function alertsAfter(before: Alert[], { rule, alarm, breaches }: Verdict, round: Round): Alert[] {
  const { dataid, nowMs, testedUntilMs } = round;
  if (breaches === undefined) return before;
  const clear = new Map(before.map((alert) => [identityOf(alert), alert]));
  const breaching = breaches.map((breach): Alert => {
    const { series, value } = breach;
    const labels = labelsFor(alarm, breach);
    const identity = identityOf({ series, labels });
    const id = hash('sha256', JSON.stringify([dataid, rule, alarm.name, identity, nowMs, testedUntilMs])).slice(0, 24);
    const known = clear.get(identity) ?? { id, rule, alarm: alarm.name, series, labels, started: nowMs, told: [] };
    clear.delete(identity);
    return { ...known, value, message: messageFor(rule, alarm, breach), clearSince: undefined };
  });
  const clearing = Array.from(clear.values(), (alert) => {
    const { clearSince = testedUntilMs } = alert;
    return testedUntilMs - clearSince >= alarm.keep_firing * STEP_MS.minute
      ? ended(alert, nowMs)
      : { ...alert, clearSince };
  });
  return [...clearing, ...breaching];
}

/** Adds what `alert` calls for to `notices`, and returns it with that noted. */
function notify(alert: Alert, wanted: string[], round: Round, around: Surroundings, notices: Notice[]): Alert {
  const { nowMs } = round;
  const isFiring = alert.ended === undefined;
  const next: Alert = { ...alert, silenced_by: isFiring ? around.silencedBy(alert) : undefined, told: [] };
  const isSilenced = next.silenced_by !== undefined;
  const toldAtMs = new Map(alert.told);
  for (const destination of round.destinations) {
    const { name } = destination;
    const lastMs = toldAtMs.get(name);
    // An Alertmanager goes on paging for an alert that it has, so a silence must take it back.
    const isOver = !isFiring || !wanted.includes(name) || (isSilenced && destination.type === 'alertmanager');
    if (isOver) {
      if (lastMs !== undefined) notices.push({ destination: name, alert: answerOf(ended(next, nowMs)) });
      continue;
    }
    const isDue =
      lastMs === undefined || (nowMs - lastMs >= repeatIntervalMs(destination) && !around.backedUp.has(name));
    if (isDue && !isSilenced) {
      notices.push({ destination: name, alert: answerOf(next) });
      next.told.push([name, nowMs]);
    } else if (lastMs !== undefined) {
      next.told.push([name, lastMs]);
    }
  }
  return next;
}
