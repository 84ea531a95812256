import type { Batch } from './batch.ts';
import { SeriesHasher } from './series-hash.ts';

/** The points sorted by time, if some series has a point before an older one, which a backend would refuse. */
export function orderIfNeeded(batch: Batch): number[] | undefined {
  const times = batch.pointTimeMs;
  let inOrder = 1;
  while (inOrder < times.length && times[inOrder - 1]! <= times[inOrder]!) inOrder++;
  if (inOrder >= times.length || !hasSeriesOutOfOrder(batch)) return undefined;
  return Array.from(times.keys()).sort((left, right) => times[left]! - times[right]!);
}

/** Two series that hash alike can only cause a needless sort. */
function hasSeriesOutOfOrder(batch: Batch): boolean {
  const hasher = new SeriesHasher(batch);
  const times = batch.pointTimeMs;
  const latestPoint = new Map<number, number>();
  for (let point = 0; point < times.length; point++) {
    const series = hasher.ofPoint(point);
    if (times[latestPoint.get(series) ?? point]! > times[point]!) return true;
    latestPoint.set(series, point);
  }
  return false;
}
