import type { AlertAnswer, Silence } from '../../../contract/alarm-answers.ts';
import { anyGlob } from '../../../contract/globs.ts';

/** Gives the id of a silence that covers an alert. */
export type Silencer = (alert: AlertAnswer) => string | undefined;

export function silencerOf(silences: readonly Silence[]): Silencer {
  const active = silences
    .filter(({ state }) => state === 'active')
    .map(({ id, rule = '*', alarm = '*', labels }) => ({
      id,
      isRule: anyGlob([rule]),
      isAlarm: anyGlob([alarm]),
      wanted: Object.entries(labels).map(([name, glob]) => ({ name, matches: anyGlob([glob]) })),
    }));
  return ({ rule, alarm, labels }) =>
    active.find(
      ({ isRule, isAlarm, wanted }) =>
        isRule(rule) &&
        isAlarm(alarm) &&
        wanted.every(({ name, matches }) => matches(Object.hasOwn(labels, name) ? labels[name]! : '')),
    )?.id;
}
