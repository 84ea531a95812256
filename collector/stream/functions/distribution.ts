/**
 * A histogram or summary point of any sort, as a run of doubles: count, sum, minimum and maximum, and then an upper
 * bound and a count for each bucket, lowest first. Extremes that are not known are infinite.
 */
import { Part, type Batch } from '../../batch/batch.ts';
import type { FloatColumn } from '../../batch/columns.ts';
import { NATIVE_SHAPE } from '../../batch/shapes.ts';
import { REMOTE_WRITE } from '../../wire/remote-write.ts';
import { protobufTypeOf } from '../../wire/schema.ts';

export const At = { Count: 0, Sum: 1, Min: 2, Max: 3, Buckets: 4 } as const;

const CUSTOM_BOUNDS_SCHEMA = -53;

interface NativeMessage {
  countInt?: number;
  countFloat?: number;
  sum?: number;
  schema?: number;
  zeroThreshold?: number;
  zeroCountInt?: number;
  zeroCountFloat?: number;
  customValues: number[];
}

type Side = 'positive' | 'negative';
type Sides = Record<`${Side}Spans`, { offset?: number; length?: number }[]> &
  Record<`${Side}${'Deltas' | 'Counts'}`, number[]>;

let nativeType: ReturnType<typeof protobufTypeOf> | undefined;

export function startDistribution(out: FloatColumn, count: number, sum: number): void {
  out.clear();
  out.push(count);
  out.push(sum);
  out.push(-Infinity);
  out.push(Infinity);
}

function bucketsOf(message: Sides, side: Side): [index: number, count: number][] {
  let running = 0;
  const counts = [...message[`${side}Deltas`].map((delta) => (running += delta)), ...message[`${side}Counts`]];
  const buckets: [number, number][] = [];
  let index = 0;
  for (const { offset = 0, length = 0 } of message[`${side}Spans`]) {
    index += offset;
    for (const count of counts.slice(buckets.length, buckets.length + length)) buckets.push([index++, count]);
  }
  return buckets;
}

function readNative({ text, textStart }: Batch, id: number, out: FloatColumn): void {
  nativeType ??= protobufTypeOf(REMOTE_WRITE, 'Histogram');
  const decoded = nativeType.decode(text.bytes.subarray(textStart[id], textStart[id + 1]));
  const message = nativeType.toObject(decoded, { longs: Number, arrays: true }) as NativeMessage & Sides;
  const { schema = 0, zeroThreshold = 0, customValues } = message;
  startDistribution(out, message.countInt ?? message.countFloat ?? 0, message.sum ?? 0);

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
  const negative = bucketsOf(message, 'negative').reverse();
  for (const [index, count] of negative) add(-boundOf(index), -boundOf(index - 1), count);
  add(negative.length > 0 ? -zeroThreshold : 0, zeroThreshold, message.zeroCountInt ?? message.zeroCountFloat ?? 0);
  for (const [index, count] of bucketsOf(message, 'positive')) add(boundOf(index - 1), boundOf(index), count);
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
    try {
      readNative(batch, batch.values[batch.pointValue[point]!]!, out);
    } catch {
      // Remote write passes the message on unread, and one that is broken must not stop the reader.
      return false;
    }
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
