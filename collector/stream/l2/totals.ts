/** Turns deltas into running totals, for `deltas: cumulative`. A series' baseline is the total that was last sent. */
import type { ExportedPoint, ExportedSeries } from '../../batch/exported.ts';
import { totalled } from '../../batch/meaning.ts';
import { At } from '../functions/distribution.ts';
import { FLAG_BITS } from '../functions/observe.ts';
import type { TotalKey } from '../rules/series.ts';
import { addTo, PointAt, type Points } from '../shuffle/message.ts';
import { secondOf, widthAt, type Baselines } from './baselines.ts';
import type { Ledger } from './counters.ts';

export function totalOf(key: string): ExportedSeries {
  const { labels: all, unit, description, meaning } = JSON.parse(key) as TotalKey;
  const { __name__: name, ...labels } = all;
  return { name: name!, labels, unit, description, meaning: totalled(meaning), points: [] };
}

function hasSameBounds({ floats }: Points, at: number, width: number, { page, at: lastAt }: Baselines): boolean {
  if (widthAt(page, lastAt) !== width) return false;
  for (let index = PointAt.Values + At.Buckets; index < PointAt.Values + width; index += 2) {
    if (floats[at + index] !== page.floats[lastAt + index]) return false;
  }
  return true;
}

/** Adds the last total to the point at `at`. A histogram whose bounds have changed starts again. */
function carryOver(points: Points, at: number, width: number, baselines: Baselines): void {
  const { floats } = points;
  const last = baselines.page.floats.subarray(baselines.at);
  const carry = (index: number): void => void (floats[at + PointAt.Values + index]! += last[PointAt.Values + index]!);
  // A backend takes a series only in order, so a late delta counts from just after the last point.
  floats[at + PointAt.Time] = Math.max(floats[at + PointAt.Time]!, last[PointAt.Time]! + 1);
  if (!hasSameBounds(points, at, width, baselines)) return;
  floats[at + PointAt.Start] = last[PointAt.Start]!;
  carry(At.Count);
  if (width === 1) return;
  carry(At.Sum);
  for (let index = At.Buckets + 1; index < width; index += 2) carry(index);
}

function exportedPoint({ floats }: Points, at: number, width: number): ExportedPoint {
  const first = at + PointAt.Values;
  const point: ExportedPoint = [floats[at + PointAt.Time]!, floats[at + PointAt.Start]!, floats[first]!];
  if (width === 1) return point;
  // The count stands for the last bucket, whose bound is infinite.
  return [...point, floats[first + At.Sum]!, ...floats.subarray(first + At.Buckets, first + width - 2)];
}

/** Changes `points` in place. */
export function applyTotals(points: Points, ledger: Ledger, into: readonly ExportedSeries[]): void {
  const second = secondOf(ledger.receivedMs);
  for (let at = 0, width; at < points.floats.length; at += PointAt.Values + width) {
    width = widthAt(points, at);
    const place = points.words[2 * (at + PointAt.Head)]! >> FLAG_BITS;
    const baselines = ledger.baselines[place]!;
    const wasFound = baselines.find(points, at);
    if (!wasFound && ledger.room <= 0) {
      addTo(ledger.tally, 'dataid_inputs');
      continue;
    }
    if (wasFound) carryOver(points, at, width, baselines);
    else ledger.room--;
    const point = exportedPoint(points, at, width);
    if (!point.every(Number.isFinite)) {
      addTo(ledger.tally, 'not_a_number');
      continue;
    }
    baselines.put(points, at, wasFound, second);
    into[place]!.points.push(point);
  }
}
