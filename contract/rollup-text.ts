/** How the command line and the web page put roll-ups and alarms into words. */
import type { AlarmsAnswer, Silence } from './alarm-answers.ts';
import type { RollupSeries } from './rollup-answers.ts';

const SIGNIFICANT_DIGITS = 4;

/** Short, but never with a whole digit rounded away. */
export function numberText(value: number): string {
  const isLarge = Math.abs(value) >= 10 ** (SIGNIFICANT_DIGITS - 1);
  return String(isLarge ? Math.round(value) : Number(value.toPrecision(SIGNIFICANT_DIGITS)));
}

export function labelsText(labels: Record<string, string>): string {
  const quoted = (value: string): string => (/^[^\s",=]+$/.test(value) ? value : JSON.stringify(value));
  return Object.entries(labels)
    .map(([name, value]) => `${name}=${quoted(value)}`)
    .join(', ');
}

export function conditionText(alarm: AlarmsAnswer['alarms'][number]): string {
  const { value = 'value', above, below, count, window } = alarm;
  const bounds = [above !== undefined && `above ${above}`, below !== undefined && `below ${below}`];
  const minutes = window === 1 ? 'the last minute' : `${count} of the last ${window} minutes`;
  return `${value} ${bounds.filter(Boolean).join(' or ')} in ${minutes}`;
}

export function matchersText({ rule, alarm, labels }: Silence): string {
  return [rule && `rule ${rule}`, alarm && `alarm ${alarm}`, labelsText(labels)].filter(Boolean).join(', ');
}

export interface Extent {
  last: number;
  min: number;
  max: number;
}

/** JSON has no infinity, so a sum that overflowed arrives as null. Such points are passed over. */
export function extentOf({ points }: RollupSeries): Extent {
  const extent = { last: NaN, min: Infinity, max: -Infinity };
  for (const [, value] of points) {
    if (!Number.isFinite(value)) continue;
    extent.last = value;
    extent.min = Math.min(extent.min, value);
    extent.max = Math.max(extent.max, value);
  }
  return extent;
}
