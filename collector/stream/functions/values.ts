/** The values that each kind of row gives. */
import type { RollupFunction } from '../../../contract/rollup.ts';
import { formatBound } from '../../batch/naming.ts';
import { DEFAULT_BUCKETS, type Rule } from '../rules/rule.ts';
import type { SeriesKey } from '../rules/series.ts';
import type { State } from './state.ts';

/** A function, or what `auto` found: `gauge`, or `distribution` for input that has buckets of its own. */
export type Kind = Exclude<RollupFunction, 'auto'> | 'gauge' | 'distribution' | 'totals';

const PERCENTILES = ['p50', 'p75', 'p90', 'p95', 'p99'];
const PERCENTILE = /^p(100|\d{1,2}(\.\d+)?)$/;
export const BUCKETS = 'buckets';

interface Offer {
  /** These are exported. The first is the default. */
  main: readonly string[];
  /** These can be asked for, too. */
  more?: readonly string[];
  /** The value of which a running total is exported. */
  total?: 'sum' | 'count' | 'calls';
}

export const OFFERS: Record<Kind, Offer> = {
  sum: { main: ['sum'], more: ['increase', 'per_second', 'last', 'count'], total: 'sum' },
  gauge: { main: ['last', 'avg', 'min', 'max'], more: ['count'] },
  count: { main: ['count'], more: [], total: 'count' },
  avg: { main: ['avg'], more: ['sum', 'count'] },
  min: { main: ['min'] },
  max: { main: ['max'] },
  last: { main: ['last'] },
  rate: { main: ['rate'], more: ['numerator', 'denominator'] },
  percent: { main: ['percent'], more: ['numerator', 'denominator'] },
  cpm: { main: ['cpm'], more: ['calls'], total: 'calls' },
  apdex: { main: ['apdex'], more: ['count'] },
  histogram: { main: ['count', BUCKETS], more: ['sum'], total: 'count' },
  percentile: { main: [...PERCENTILES, 'count'], more: ['avg', 'min', 'max', 'sum'], total: 'count' },
  distribution: { main: [...PERCENTILES, 'count', 'sum'], more: ['avg', 'min', 'max', BUCKETS], total: 'count' },
  top: { main: ['max'], more: ['count'] },
  records: { main: ['count'] },
  totals: { main: [] },
};

export function valuesOf(kind: Kind): string[] {
  return [...OFFERS[kind].main, ...(OFFERS[kind].more ?? [])];
}

export function offers(kind: Kind, value: string): boolean {
  return valuesOf(kind).includes(PERCENTILE.test(value) ? 'p50' : value);
}

const ratio = ({ numerator, denominator }: State): number => numerator / denominator;

const SCALARS: Record<string, (state: State, spanMs: number) => number> = {
  count: ({ count }) => count,
  sum: ({ sum }) => sum,
  increase: ({ sum }) => sum,
  per_second: ({ sum }, spanMs) => sum / (spanMs / 1000),
  avg: ({ sum, count }) => sum / count,
  min: ({ min }) => min,
  max: ({ max }) => max,
  last: ({ last, lastMs }) => (lastMs === -Infinity ? NaN : last),
  rate: ratio,
  percent: ratio,
  apdex: ratio,
  numerator: ({ numerator }) => numerator,
  denominator: ({ denominator }) => denominator,
  calls: ({ denominator }) => denominator,
  cpm: ({ denominator }, spanMs) => denominator / (spanMs / 60_000),
};

export function unitOfValue({ unit }: SeriesKey, value: string): string | null {
  if (value === 'per_second') return `${unit ?? '1'}/s`;
  if (value === 'cpm') return '1/min';
  const isMeasured = PERCENTILE.test(value) || ['sum', 'increase', 'avg', 'min', 'max', 'last'].includes(value);
  return isMeasured ? unit : '1';
}

/** Drops the noise that multiplying by a decimal step leaves. */
const tidy = (bound: number): number => Number(bound.toPrecision(12));

function sortedBuckets({ buckets }: State): { sorted: [bound: number, count: number][]; total: number } {
  const sorted = [...(buckets ?? [])].sort(([left], [right]) => left - right);
  return { sorted, total: sorted.reduce((sum, [, count]) => sum + count, 0) };
}

/** The lower bound of the bucket that holds the observation of that rank. */
function rankedPercentile(state: State, percent: number): number {
  const { sorted, total } = sortedBuckets(state);
  let remaining = Math.max(1, Math.round((total * percent) / 100));
  return tidy(sorted.find(([, count]) => (remaining -= count) <= 0)?.[0] ?? NaN);
}

/** Takes observations to be spread evenly within a bucket, as Prometheus does for classic histograms. */
function interpolatedPercentile(state: State, percent: number): number {
  const { sorted, total } = sortedBuckets(state);
  let remaining = (total * percent) / 100;
  let lower = Math.min(0, sorted[0]?.[0] ?? 0);
  for (const [upper, count] of sorted) {
    if (count > 0 && remaining <= count)
      return upper === Infinity ? lower : lower + ((upper - lower) * remaining) / count;
    remaining -= count;
    lower = upper;
  }
  return NaN;
}

export function scalarOf(kind: Kind, value: string, state: State, spanMs: number): number {
  if (Object.hasOwn(SCALARS, value)) return SCALARS[value]!(state, spanMs);
  return (kind === 'distribution' ? interpolatedPercentile : rankedPercentile)(state, Number(value.slice(1)));
}

export type Row = readonly [timeMs: number, state: State];

export interface Line {
  labels: Record<string, string>;
  points: [timeMs: number, value: number][];
}

function linearBuckets({ labels }: SeriesKey, rows: readonly Row[], { step, buckets = DEFAULT_BUCKETS }: Rule): Line[] {
  return Array.from({ length: buckets + 1 }, (_, index) => ({
    labels: { ...labels, bucket: formatBound(tidy(index * step!)) },
    points: rows.map(([timeMs, state]) => [timeMs, state.buckets?.get(index * step!) ?? 0]),
  }));
}

function cumulativeBuckets({ labels }: SeriesKey, rows: readonly Row[]): Line[] {
  const bounds = new Set([Infinity, ...rows.flatMap(([, state]) => [...(state.buckets?.keys() ?? [])])]);
  const running = rows.map(() => 0);
  return [...bounds]
    .sort((left, right) => left - right)
    .map((bound) => ({
      labels: { ...labels, le: formatBound(bound) },
      points: rows.map(([timeMs, state], row) => [timeMs, (running[row]! += state.buckets?.get(bound) ?? 0)]),
    }));
}

/** One line, or for `buckets` one for each. A row that has no such value, as with a ratio of nothing, gives no point. */
export function linesOf(rule: Rule, key: SeriesKey, value: string, rows: readonly Row[], spanMs: number): Line[] {
  if (value === BUCKETS)
    return key.kind === 'histogram' ? linearBuckets(key, rows, rule) : cumulativeBuckets(key, rows);
  const points = rows.map(([timeMs, state]): [number, number] => [timeMs, scalarOf(key.kind, value, state, spanMs)]);
  return [{ labels: key.labels, points: points.filter(([, number]) => Number.isFinite(number)) }];
}
