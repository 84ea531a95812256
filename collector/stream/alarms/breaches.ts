import { hash } from 'node:crypto';
import type { Alarm } from '../../../contract/alarm.ts';
import { STEP_MS, type RollupSeries, type SeriesQuery } from '../../../contract/rollup-answers.ts';

/** How long after its last row a series still counts as missing rather than gone. */
const MISSING_FOR_MS = 60 * STEP_MS.minute;

/** An alarm's condition at one moment. Plain data, so that it is tested in the thread that reads the rows. */
export interface AlarmTest extends Pick<Alarm, 'above' | 'below' | 'window' | 'count' | 'missing_as'> {
  /** The end of the window's last minute. */
  untilMs: number;
  /** Series that fire already. They keep their places when more than `limit` meet the condition. */
  firing: string[];
  limit: number;
}

export interface Breach {
  /** Names the series. */
  series: string;
  labels: Record<string, string>;
  /** Of the latest minute that counts. */
  value: number;
}

export interface Breaches {
  breaches: Breach[];
  /** Series that meet the condition but are over the limit. */
  leftOut: number;
}

/** The rows that `findBreaches` needs. */
export function queryFor(rule: string, { value, window, missing_as }: Alarm, untilMs: number): SeriesQuery {
  const from = untilMs - (missing_as === undefined ? window * STEP_MS.minute : MISSING_FOR_MS + STEP_MS.minute);
  return { rule, value, step: 'minute', from, to: untilMs - 1 };
}

function breachingValue(points: RollupSeries['points'], test: AlarmTest): number | undefined {
  const { above = Infinity, below = -Infinity, window, count, missing_as, untilMs } = test;
  let latest: number | undefined;
  let counted = 0;
  let at = points.length - 1;
  // Minutes before a series' first row are not missing, so the walk ends there.
  for (let back = 1; back <= window && at >= 0; back++) {
    const value = points[at]![0] === untilMs - back * STEP_MS.minute ? points[at--]![1] : missing_as;
    if (value === undefined || !(value > above || value < below)) continue;
    latest ??= value;
    if (++counted === count) return latest;
  }
  return undefined;
}

/** The series that meet the condition. Those with the same labels but of different kinds or units count as one. */
export function findBreaches(all: Iterable<Pick<RollupSeries, 'labels' | 'points'>>, test: AlarmTest): Breaches {
  const found = new Map<string, Breach>();
  for (const { labels, points } of all) {
    const value = breachingValue(points, test);
    if (value === undefined) continue;
    const series = hash('sha256', JSON.stringify(Object.entries(labels).sort(([a], [b]) => (a < b ? -1 : 1))));
    found.getOrInsert(series, { series, labels, value });
  }
  const firing = new Set(test.firing);
  const { old = [], fresh = [] } = Object.groupBy(found.values(), ({ series }) =>
    firing.has(series) ? 'old' : 'fresh',
  );
  const breaches = [...old, ...fresh.slice(0, Math.max(test.limit - firing.size, 0))];
  return { breaches, leftOut: found.size - breaches.length };
}
