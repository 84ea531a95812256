/**
 * A histogram or summary point of any sort, as a run of doubles: count, sum, minimum and maximum, and then an upper
 * bound and a count for each bucket, lowest first. Extremes that are not known are infinite.
 */
import { Part, type Batch } from '../../batch/batch.ts';
import type { FloatColumn } from '../../batch/columns.ts';
import { NATIVE_SHAPE } from '../../batch/shapes.ts';
import { decodeNative, type Native } from './native.ts';

export const At = { Count: 0, Sum: 1, Min: 2, Max: 3, Buckets: 4 } as const;

const CUSTOM_BOUNDS_SCHEMA = -53;

function startDistribution(out: FloatColumn, count: number, sum: number): void {
  out.clear();
  out.push(count);
  out.push(sum);
  out.push(-Infinity);
  out.push(Infinity);
}

function readNative(native: Native, out: FloatColumn): void {
  const { schema, zeroThreshold, customValues = [], positive, negative } = native;
  startDistribution(out, native.count, native.sum);

  let previous = -Infinity;
  const add = (lower: number, upper: number, count: number): void => {
    if (count === 0) return;
    // An empty bucket marks where this one begins.
    for (const item of lower > previous ? [lower, 0, upper, count] : [upper, count]) out.push(item);
    previous = upper;
  };
  const boundOf = (index: number): number => {
    if (schema !== CUSTOM_BOUNDS_SCHEMA) return 2 ** (index * 2 ** -schema);
    return index < 0 ? -Infinity : (customValues[index] ?? Infinity);
  };
  for (const [index, count] of negative.toReversed()) add(-boundOf(index), -boundOf(index - 1), count);
  add(negative.length > 0 ? -zeroThreshold : 0, zeroThreshold, native.zeroCount);
  for (const [index, count] of positive) add(boundOf(index - 1), boundOf(index), count);
}

function readRows(
  { pointShape, pointValue, shapeStart, rowPart, rowBound, values }: Batch,
  point: number,
  out: FloatColumn,
): void {
  const firstRow = shapeStart[pointShape[point]!]!;
  const endRow = shapeStart[pointShape[point]! + 1]!;
  startDistribution(out, 0, 0);
  let below = 0;
  for (let row = firstRow; row < endRow; row++) {
    const value = values[pointValue[point]! + row - firstRow]!;
    const part = rowPart[row];
    if (part === Part.Bucket) {
      out.push(rowBound[row]!);
      out.push(value - below);
      below = value;
    } else if (part === Part.Count) out.items[At.Count] = value;
    else if (part === Part.Sum) out.items[At.Sum] = value;
    else if (part === Part.Min) out.items[At.Min] = value;
    else if (part === Part.Max) out.items[At.Max] = value;
  }
}

/** Fills `out`, and says whether its numbers can be added up. */
export function readDistribution(batch: Batch, point: number, out: FloatColumn): boolean {
  if (batch.pointShape[point] !== NATIVE_SHAPE) {
    readRows(batch, point, out);
  } else {
    const native = decodeNative(batch, point);
    if (native === undefined) return false;
    readNative(native, out);
  }
  const { items, length } = out;
  for (let at = At.Buckets; at < length; at += 2) {
    if (Number.isNaN(items[at]) || !(items[at + 1]! >= 0 && items[at + 1]! < Infinity)) return false;
  }
  return items[At.Count]! >= 0 && Number.isFinite(items[At.Count]! + items[At.Sum]!);
}

/**
 * Fills `out` with what a cumulative distribution has gained on an earlier one, and says whether it only gained.
 * The earlier one may have finer buckets, as when an exponential histogram has lowered its scale since.
 */
export function subtractDistribution(
  later: Float64Array,
  laterAt: number,
  laterEnd: number,
  earlier: Float64Array,
  earlierAt: number,
  earlierEnd: number,
  out: FloatColumn,
): boolean {
  const count = later[laterAt + At.Count]! - earlier[earlierAt + At.Count]!;
  startDistribution(out, count, later[laterAt + At.Sum]! - earlier[earlierAt + At.Sum]!);
  let old = earlierAt + At.Buckets;
  for (let at = laterAt + At.Buckets; at < laterEnd; at += 2) {
    let gain = later[at + 1]!;
    for (; old < earlierEnd && earlier[old]! <= later[at]!; old += 2) gain -= earlier[old + 1]!;
    if (gain < 0) return false;
    out.push(later[at]!);
    out.push(gain);
  }
  for (; old < earlierEnd; old += 2) if (earlier[old + 1]! > 0) return false;
  return count >= 0;
}
