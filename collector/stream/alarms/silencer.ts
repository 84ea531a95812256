import type { AlertAnswer, Silence } from '../../../contract/alarm-answers.ts';
import { anyGlob, type NameFilter } from '../../../contract/globs.ts';
import { MAX_LABEL_BYTES, sentLabelsOf } from './alert.ts';

/** Gives the id of a silence that covers an alert. */
export type Silencer = (alert: AlertAnswer) => string | undefined;

/** For each alert. A tenant chooses both its globs and its labels, and all tenants share one thread. */
export const MAX_WILDCARD_COST = 64 * MAX_LABEL_BYTES;
/** A glob takes a step for each character that it reads, and each so many of its own. */
const SYMBOLS_PER_STEP = 32;

const isExact = (glob: string): boolean => !/[*?]/.test(glob);

function costOf(glob: string): number {
  if (glob === '*' || isExact(glob)) return 0;
  const read = glob.slice(0, -1).includes('*') ? MAX_LABEL_BYTES : glob.length;
  return read * Math.ceil(glob.length / SYMBOLS_PER_STEP);
}

/** The most steps that these silences can take for one alert. */
export function wildcardCostOf(silences: readonly Pick<Silence, 'rule' | 'alarm' | 'labels'>[]): number {
  return silences
    .flatMap(({ rule = '*', alarm = '*', labels }) => [rule, alarm, ...Object.values(labels)])
    .reduce((sum, glob) => sum + costOf(glob), 0);
}

const filterOf = (glob: string): NameFilter => (isExact(glob) ? (text) => text === glob : anyGlob([glob]));

export function silencerOf(silences: readonly Silence[], dataid: number): Silencer {
  const active = silences
    .filter(({ state }) => state === 'active')
    .map(({ id, rule = '*', alarm = '*', labels }) => ({
      id,
      isRule: filterOf(rule),
      isAlarm: filterOf(alarm),
      wanted: Object.entries(labels).map(([name, glob]) => ({ name, matches: filterOf(glob) })),
    }));
  return (alert) => {
    const labels = sentLabelsOf(dataid, alert);
    return active.find(
      ({ isRule, isAlarm, wanted }) =>
        isRule(alert.rule) &&
        isAlarm(alert.alarm) &&
        wanted.every(({ name, matches }) => matches(Object.hasOwn(labels, name) ? labels[name]! : '')),
    )?.id;
  };
}
