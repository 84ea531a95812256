/** Native histograms, whose bucket `i` ends at 2^(i × 2^-schema). */
import type { Batch } from '../../batch/batch.ts';
import { MIN_SCHEMA, type NativeBuckets, type NativeHistogram } from '../../batch/native-histogram.ts';
import { REMOTE_WRITE } from '../../wire/remote-write.ts';
import { protobufTypeOf } from '../../wire/schema.ts';

export type SparseBuckets = [index: number, count: number][];

/** Each side's buckets are in rising order of index. */
export interface Native extends Pick<NativeHistogram, 'count' | 'sum' | 'schema' | 'zeroThreshold' | 'zeroCount'> {
  positive: SparseBuckets;
  negative: SparseBuckets;
  customValues?: number[];
}

type Side = 'positive' | 'negative';
type Message = Partial<
  Record<'sum' | 'schema' | 'zeroThreshold' | `${'count' | 'zeroCount'}${'Int' | 'Float'}`, number>
> &
  Record<`${Side}Spans`, { offset?: number; length?: number }[]> &
  Record<`${Side}${'Deltas' | 'Counts'}` | 'customValues', number[]>;

/** A total lowers its schema to stay within this many buckets a side, as an SDK does. */
const MAX_SPREAD = 320;

let messageType: ReturnType<typeof protobufTypeOf> | undefined;

function bucketsOf(message: Message, side: Side): SparseBuckets {
  let running = 0;
  const counts = [...message[`${side}Deltas`].map((delta) => (running += delta)), ...message[`${side}Counts`]];
  const buckets: SparseBuckets = [];
  let index = 0;
  for (const { offset = 0, length = 0 } of message[`${side}Spans`]) {
    index += offset;
    for (const count of counts.slice(buckets.length, buckets.length + length)) buckets.push([index++, count]);
  }
  return buckets.filter(([, count]) => count !== 0);
}

/** Remote write passes the message on unread, so it may be broken. */
export function decodeNative({ text, textStart, values, pointValue }: Batch, point: number): Native | undefined {
  const id = values[pointValue[point]!]!;
  messageType ??= protobufTypeOf(REMOTE_WRITE, 'Histogram');
  let message: Message;
  try {
    const decoded = messageType.decode(text.bytes.subarray(textStart[id], textStart[id + 1]));
    message = messageType.toObject(decoded, { longs: Number, arrays: true }) as Message;
  } catch {
    return undefined;
  }
  return {
    count: message.countInt ?? message.countFloat ?? 0,
    sum: message.sum ?? 0,
    schema: message.schema ?? 0,
    zeroThreshold: message.zeroThreshold ?? 0,
    zeroCount: message.zeroCountInt ?? message.zeroCountFloat ?? 0,
    positive: bucketsOf(message, 'positive'),
    negative: bucketsOf(message, 'negative'),
    customValues: message.customValues,
  };
}

/** How a delta crosses the shuffle, and how its total is stored. */
export function packNative({ count, sum, schema, zeroThreshold, zeroCount, negative, positive }: Native): number[] {
  return [count, sum, schema, zeroThreshold, zeroCount, negative.length, ...negative.flat(), ...positive.flat()];
}

export function unpackNative(run: Iterable<number>): Native {
  const [count = 0, sum = 0, schema = 0, zeroThreshold = 0, zeroCount = 0, negatives = 0, ...rest] = run;
  const buckets: SparseBuckets = Array.from({ length: rest.length / 2 }, (_, at) => [rest[2 * at]!, rest[2 * at + 1]!]);
  return {
    count,
    sum,
    schema,
    zeroThreshold,
    zeroCount,
    negative: buckets.slice(0, negatives),
    positive: buckets.slice(negatives),
  };
}

function sideAt(schema: number, side: Side, parts: readonly Native[]): SparseBuckets {
  const merged = new Map<number, number>();
  for (const part of parts) {
    for (const [fine, count] of part[side]) {
      const index = Math.ceil(fine / 2 ** (part.schema - schema)) + 0;
      merged.set(index, (merged.get(index) ?? 0) + count);
    }
  }
  return [...merged].sort(([left], [right]) => left - right);
}

const fits = (buckets: SparseBuckets): boolean =>
  buckets.length === 0 || buckets.at(-1)![0] - buckets[0]![0] < MAX_SPREAD;

/** The parts must share a zero threshold. Gives nothing for buckets further apart than any two doubles are. */
export function addNatives(parts: readonly Native[]): Native | undefined {
  const total = (field: 'count' | 'sum' | 'zeroCount'): number => parts.reduce((sum, part) => sum + part[field], 0);
  for (let schema = Math.min(...parts.map((part) => part.schema)); schema >= MIN_SCHEMA; schema--) {
    const [positive, negative] = [sideAt(schema, 'positive', parts), sideAt(schema, 'negative', parts)];
    if (!fits(positive) || !fits(negative)) continue;
    const { zeroThreshold } = parts[0]!;
    return {
      count: total('count'),
      sum: total('sum'),
      schema,
      zeroThreshold,
      zeroCount: total('zeroCount'),
      positive,
      negative,
    };
  }
  return undefined;
}

function dense(buckets: SparseBuckets): NativeBuckets {
  const firstIndex = buckets[0]?.[0] ?? 0;
  const counts: number[] = [];
  for (const [index, count] of buckets) counts[index - firstIndex] = count;
  return { firstIndex, counts: Array.from(counts, (count) => count ?? 0) };
}

export function toCumulativeHistogram(total: Native): NativeHistogram {
  return { ...total, positive: dense(total.positive), negative: dense(total.negative), isGauge: false };
}
