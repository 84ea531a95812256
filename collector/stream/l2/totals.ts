/** Turns deltas into running totals, for `deltas: cumulative`. A series' baseline is the total that was last sent. */
import type { ExportedPoint, ExportedValue } from '../../batch/exported.ts';
import { totalled } from '../../batch/meaning.ts';
import type { ExportedSeries } from '../export/packing.ts';
import { At } from '../functions/distribution.ts';
import { addNatives, packNative, toCumulativeHistogram, unpackNative } from '../functions/native.ts';
import { Flag, FLAG_BITS } from '../functions/observe.ts';
import type { TotalKey } from '../rules/series.ts';
import { addTo, PointAt, type Points } from '../shuffle/message.ts';
import { Page, secondOf, widthAt } from './baselines.ts';
import type { Ledger } from './counters.ts';

export function totalOf([key, points]: [string, ExportedPoint[]]): ExportedSeries {
  const { labels: all, unit, description, meaning } = JSON.parse(key) as TotalKey;
  const { __name__: name, ...labels } = all;
  return { name: name!, labels, unit, description, meaning: totalled(meaning), points };
}

/** A series' new total: as it is stored, and as it is sent. */
interface Total {
  values: ArrayLike<number>;
  sent: ExportedValue;
  /** False if it has had to start again, as when a histogram's bounds change. */
  isContinued: boolean;
}

function addClassic(delta: Float64Array, last: Float64Array | undefined): Total {
  const isBound = (index: number): boolean => index >= At.Buckets && index % 2 === 0;
  const isContinued =
    last?.length === delta.length && delta.every((item, index) => !isBound(index) || item === last[index]);
  const values = isContinued ? delta.map((item, index) => (isBound(index) ? item : item + last[index]!)) : delta;
  if (values.length === 1) return { values, sent: values[0]!, isContinued };

  const sent = { count: values[At.Count]!, sum: values[At.Sum]!, bounds: [] as number[], values: [] as number[] };
  // The count stands for the last bucket, whose bound is infinite.
  for (let at = At.Buckets, running = 0; at < values.length - 2; at += 2) {
    sent.bounds.push(values[at]!);
    sent.values.push((running += values[at + 1]!));
  }
  return { values, sent, isContinued };
}

function addNative(run: Float64Array, lastRun: Float64Array | undefined): Total | undefined {
  const delta = unpackNative(run);
  const last = lastRun && unpackNative(lastRun);
  const isContinued = last?.zeroThreshold === delta.zeroThreshold;
  const total = addNatives(isContinued ? [last, delta] : [delta]);
  return total && { values: packNative(total), sent: toCumulativeHistogram(total), isContinued };
}

/** JSON, in which a total waits, has no infinities. */
function canBeSent({ sent }: Total): boolean {
  return typeof sent === 'number'
    ? Number.isFinite(sent)
    : [sent.sum, sent.count, ...('bounds' in sent ? sent.bounds : [])].every(Number.isFinite);
}

function valuesAt(points: Points, at: number): Float64Array {
  return points.floats.subarray(at + PointAt.Values, at + PointAt.Values + widthAt(points, at));
}

const next = new Page();

export function applyTotals(points: Points, ledger: Ledger, into: readonly ExportedPoint[][]): void {
  for (let at = 0; at < points.floats.length; at += PointAt.Values + widthAt(points, at)) {
    const head = points.words[2 * (at + PointAt.Head)]!;
    const place = head >> FLAG_BITS;
    const baselines = ledger.baselines[place]!;
    const wasFound = baselines.find(points, at);
    const { page, at: lastAt } = baselines;
    const total = (head & Flag.Native ? addNative : addClassic)(
      valuesAt(points, at),
      wasFound ? valuesAt(page, lastAt) : undefined,
    );
    if (total === undefined || !canBeSent(total)) {
      addTo(ledger.tally, 'not_a_number');
      continue;
    }
    if (!wasFound && ledger.room <= 0) {
      addTo(ledger.tally, 'dataid_inputs');
      continue;
    }
    if (!wasFound) ledger.room--;

    // A backend takes a series only in order, so a late delta counts from just after the last point.
    const timeMs = Math.max(
      points.floats[at + PointAt.Time]!,
      wasFound ? page.floats[lastAt + PointAt.Time]! + 1 : -Infinity,
    );
    const startMs = total.isContinued ? page.floats[lastAt + PointAt.Start]! : points.floats[at + PointAt.Start]!;
    next.length = 0;
    next.reserve(PointAt.Values + total.values.length);
    next.words.set([
      0,
      total.values.length,
      points.words[2 * (at + PointAt.Key)]!,
      points.words[2 * (at + PointAt.Key) + 1]!,
    ]);
    next.floats[PointAt.Time] = timeMs;
    next.floats[PointAt.Start] = startMs;
    next.floats.set(total.values, PointAt.Values);
    baselines.put(next, 0, wasFound, secondOf(ledger.receivedMs));
    into[place]!.push([timeMs, startMs, total.sent]);
  }
}
