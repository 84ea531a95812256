import type { RollupRecord } from '../../../contract/rollup-answers.ts';
import type { ByteWriter } from '../../wire/byte-writer.ts';
import type { Bytes } from '../../wire/bytes.ts';

/** Past this many buckets in a row, a new bound is raised to a power of two. */
const MAX_BUCKETS = 4096;

/** Greatest first, then earliest. The text settles the rest, so that the order of merging never shows. */
export function compareRecords(left: RollupRecord, right: RollupRecord): number {
  const order = right.value! - left.value! || left.time - right.time;
  if (order !== 0) return order;
  const [leftText, rightText] = [JSON.stringify(left), JSON.stringify(right)];
  return Number(leftText > rightText) - Number(leftText < rightText);
}

/** What a row, or a part of one, holds. Every function keeps this one shape, and reads its values from it. */
export class State {
  /** Points, or a histogram's observations. */
  count = 0;
  sum = 0;
  min = Infinity;
  max = -Infinity;
  last = 0;
  lastMs = -Infinity;
  numerator = 0;
  denominator = 0;
  /** Counts by bound, each for its own bucket alone. */
  buckets: Map<number, number> | undefined = undefined;
  top: RollupRecord[] | undefined = undefined;

  reset(): void {
    this.count = this.sum = this.last = this.numerator = this.denominator = 0;
    this.min = Infinity;
    this.max = this.lastMs = -Infinity;
    this.buckets = this.top = undefined;
  }

  /** Commutative and associative. `other` is left as it is, and shares nothing that changes. */
  combine(other: State, topSize: number): this {
    this.count += other.count;
    this.sum += other.sum;
    this.numerator += other.numerator;
    this.denominator += other.denominator;
    this.widen(other.min, other.max);
    this.noteLast(other.last, other.lastMs);
    if (other.buckets !== undefined) for (const [bound, count] of other.buckets) this.addToBucket(bound, count);
    if (other.top !== undefined) this.top = [...(this.top ?? []), ...other.top].sort(compareRecords).slice(0, topSize);
    return this;
  }

  widen(min: number, max: number): void {
    if (min < this.min) this.min = min;
    if (max > this.max) this.max = max;
  }

  /** The newest by its own time wins, and of two at one moment the greater. */
  noteLast(value: number, timeMs: number): void {
    if (timeMs < this.lastMs || (timeMs === this.lastMs && value <= this.last)) return;
    this.last = value;
    this.lastMs = timeMs;
  }

  addToBucket(bound: number, count: number): void {
    const buckets = (this.buckets ??= new Map());
    if (buckets.size >= MAX_BUCKETS && !buckets.has(bound)) {
      bound = Math.sign(bound) * 2 ** Math.ceil(Math.log2(Math.abs(bound)));
    }
    buckets.set(bound, (buckets.get(bound) ?? 0) + count);
  }

  /** Whether a record of this value could enter the top, so that most are never built. */
  mayRank(value: number, topSize: number): boolean {
    return this.top === undefined || this.top.length < topSize || value >= this.top.at(-1)!.value!;
  }

  rank(record: RollupRecord, topSize: number): void {
    const top = (this.top ??= []);
    top.splice(top.findLastIndex((other) => compareRecords(other, record) <= 0) + 1, 0, record);
    if (top.length > topSize) top.pop();
  }
}

/**
 * A stored state, little-endian: the number of buckets (u32), eight doubles, a bound and a count for each bucket, and
 * then the top records as JSON. A change needs a migration and a new message format.
 */
const At = { Count: 4, Sum: 12, Min: 20, Max: 28, Last: 36, LastMs: 44, Numerator: 52, Denominator: 60, Buckets: 68 };

export function writeState(out: ByteWriter, state: State): void {
  const buckets = state.buckets?.size ?? 0;
  const start = out.reserve(At.Buckets + 16 * buckets);
  const { view } = out;
  view.setUint32(start, buckets, true);
  view.setFloat64(start + At.Count, state.count, true);
  view.setFloat64(start + At.Sum, state.sum, true);
  view.setFloat64(start + At.Min, state.min, true);
  view.setFloat64(start + At.Max, state.max, true);
  view.setFloat64(start + At.Last, state.last, true);
  view.setFloat64(start + At.LastMs, state.lastMs, true);
  view.setFloat64(start + At.Numerator, state.numerator, true);
  view.setFloat64(start + At.Denominator, state.denominator, true);
  if (state.buckets !== undefined) {
    let at = start + At.Buckets;
    for (const [bound, count] of state.buckets) {
      view.setFloat64(at, bound, true);
      view.setFloat64(at + 8, count, true);
      at += 16;
    }
  }
  if (state.top !== undefined) out.text(JSON.stringify(state.top));
}

/** Replaces all that `state` held. */
export function readState({ bytes, view }: Bytes, start = 0, end = bytes.length, state = new State()): State {
  state.count = view.getFloat64(start + At.Count, true);
  state.sum = view.getFloat64(start + At.Sum, true);
  state.min = view.getFloat64(start + At.Min, true);
  state.max = view.getFloat64(start + At.Max, true);
  state.last = view.getFloat64(start + At.Last, true);
  state.lastMs = view.getFloat64(start + At.LastMs, true);
  state.numerator = view.getFloat64(start + At.Numerator, true);
  state.denominator = view.getFloat64(start + At.Denominator, true);
  state.buckets = undefined;
  const topAt = start + At.Buckets + 16 * view.getUint32(start, true);
  for (let at = start + At.Buckets; at < topAt; at += 16) {
    (state.buckets ??= new Map()).set(view.getFloat64(at, true), view.getFloat64(at + 8, true));
  }
  state.top = topAt < end ? (JSON.parse(bytes.toString('utf8', topAt, end)) as RollupRecord[]) : undefined;
  return state;
}
