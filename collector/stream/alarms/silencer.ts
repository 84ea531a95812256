import type { AlertAnswer, Silence } from '../../../contract/alarm-answers.ts';
import { anyGlob, type NameFilter } from '../../../contract/globs.ts';

/** Gives the id of a silence that covers an alert. */
export type Silencer = (alert: AlertAnswer) => string | undefined;

/** About a second's work. A tenant chooses both its globs and its labels, and all tenants share one thread. */
const MAX_STEPS = 100_000_000;
/** A glob takes a step for each character that it reads, and each so many of its own. */
const SYMBOLS_PER_STEP = 32;

/** For one round or one read. Once its steps are spent no wildcard matches, which errs towards notifying. */
export function silencerOf(silences: readonly Silence[]): Silencer {
  let steps = MAX_STEPS;
  function metered(glob: string): NameFilter {
    if (glob === '*') return () => true;
    if (!/[*?]/.test(glob)) return (text) => text === glob;
    const matches = anyGlob([glob]);
    const isPrefix = !glob.slice(0, -1).includes('*');
    return (text) => {
      const read = isPrefix ? Math.min(text.length, glob.length) : text.length;
      return (steps -= read * Math.ceil(glob.length / SYMBOLS_PER_STEP)) >= 0 && matches(text);
    };
  }
  const active = silences
    .filter(({ state }) => state === 'active')
    .map(({ id, rule = '*', alarm = '*', labels }) => ({
      id,
      isRule: metered(rule),
      isAlarm: metered(alarm),
      wanted: Object.entries(labels).map(([name, glob]) => ({ name, matches: metered(glob) })),
    }));
  return ({ rule, alarm, labels }) =>
    active.find(
      ({ isRule, isAlarm, wanted }) =>
        isRule(rule) &&
        isAlarm(alarm) &&
        wanted.every(({ name, matches }) => matches(Object.hasOwn(labels, name) ? labels[name]! : '')),
    )?.id;
}
