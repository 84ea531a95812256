import type { Limits } from '../../contract/config.ts';
import { ByteWriter } from '../wire/byte-writer.ts';
import type { Bytes } from '../wire/bytes.ts';
import { quote, tooLarge } from '../wire/request-error.ts';
import { NONE, Part, rowCountOf, STALE_HIGH, STALE_LOW, type Batch } from './batch.ts';
import { decodeBatch, encodeBatch, encodedSize, type Totals } from './codec.ts';
import { Dictionary } from './dictionary.ts';
import { Draft, InFamilies, InPoints } from './draft.ts';
import { LabelSets } from './label-sets.ts';
import { layoutOf, type PackedMeaning } from './meaning.ts';
import { explain, Rejection, type Rejected } from './rejection.ts';
import { EXEMPLARS_SHAPE, NATIVE_SHAPE, NUMBER_SHAPE, partBit, Shapes } from './shapes.ts';

export interface BuildRules {
  dataid: number;
  /** The time of a point that has none. */
  receivedMs: number;
  utf8Names: boolean;
  token: string;
  limits: Limits;
}

/** Which series a point belongs to, and when it was measured. A time of 0 is no time. Receivers reuse one. */
export class Point {
  family = 0;
  set = 0;
  timeMs = 0;
  startMs = 0;
}

/** A histogram or summary point's numbers. Receivers reuse one. */
export class Distribution {
  /** A histogram's finite upper bounds, rising, or a summary's quantiles. */
  bounds: number[] = [];
  /** For each bound: the observations up to it, as a running total, or the quantile's value. */
  values: number[] = [];
  count = 0;
  sum: number | undefined;
  min: number | undefined;
  max: number | undefined;
  /** Every series of the point gets the staleness marker in place of its number. */
  isStale = false;

  clear(): this {
    // Setting an array's length would free its memory, and popping is inlined.
    while (this.bounds.length > 0) this.bounds.pop();
    while (this.values.length > 0) this.values.pop();
    this.count = 0;
    this.sum = this.min = this.max = undefined;
    this.isStale = false;
    return this;
  }
}

export interface BuiltBatch {
  batch: Batch;
  encoded: Buffer;
}

/** How many output names a family of this meaning needs from the dictionary. */
export function namesOf(meaning: PackedMeaning): number {
  const layout = layoutOf(meaning);
  if (layout === 'number') return Part.Value + 1;
  return (layout === 'summary' ? Part.Sum : Part.Max) + 1;
}

/** More buckets or quantiles than this in one point are refused before they fill the heap. */
const MAX_BOUNDS = 65_536;

/** Call as a point's buckets are read. */
export function checkBoundCount(count: number): void {
  if (count > MAX_BOUNDS) throw tooLarge(`a point has over ${MAX_BOUNDS} buckets or quantiles`);
}

/** The size is checked each time this many more items have been added. */
const ITEMS_PER_SIZE_CHECK = 4096;

/**
 * The one way in which receivers make a Batch. An id that is a `Rejection` may be passed on unchecked: the point
 * that uses it is counted in `rejected` and left out. The builder is reused, so fill it without awaiting.
 */
export class BatchBuilder {
  readonly #draft = new Draft();
  readonly dictionary = new Dictionary(this.#draft);
  readonly sets = new LabelSets(this.#draft, this.dictionary);
  readonly #shapes = new Shapes(this.#draft, this.dictionary);
  readonly #encoded = new ByteWriter();
  /** What was left out, by `Rejection`. */
  readonly rejected = new Map<number, Rejected>();
  rules!: BuildRules;
  #samples = 0;
  #itemsUntilSizeCheck = 0;
  #leProbe = NONE;
  #quantileProbe = NONE;

  begin(rules: BuildRules): void {
    const { dataid, utf8Names, token, limits } = (this.rules = rules);
    this.#clearDraft();
    this.dictionary.begin({ utf8Names, token, maxTextBytes: limits.max_label_value_bytes });
    this.sets.begin(dataid, limits.max_labels);
    this.#shapes.begin();
    this.rejected.clear();
    this.#samples = 0;
    this.#leProbe = this.#quantileProbe = NONE;
  }

  /** Ends the Batch's use. A large one's memory goes back now, before the spool's readers take theirs. */
  end(): void {
    this.#clearDraft();
    this.#encoded.discard();
  }

  #clearDraft(): void {
    this.#draft.text.discard();
    for (const column of this.#draft.columns) column.clear();
  }

  /** All but the last two arguments are dictionary ids; `names` is from `metricNames` with `namesOf(meaning)`. */
  family(
    names: number,
    originalName: number,
    unit: number,
    description: number,
    meaning: PackedMeaning,
    intervalMs = 0,
  ): number {
    if (names < 0) return names;
    this.checkSizeAfter(1);
    const { families } = this.#draft;
    const family = families.addRow();
    families.set(family, InFamilies.familyName, names);
    families.set(family, InFamilies.familyOriginalName, originalName);
    families.set(family, InFamilies.familyMeaning, meaning);
    families.set(family, InFamilies.familyIntervalMs, intervalMs);
    this.redescribe(family, unit, description);
    return family;
  }

  /** For a unit or description that comes after its family's first point. */
  redescribe(family: number, unit: number, description: number): void {
    this.#draft.families.set(family, InFamilies.familyUnit, unit);
    this.#draft.families.set(family, InFamilies.familyDescription, description);
  }

  /** The index of the point that was just kept. */
  get lastPoint(): number {
    return this.#draft.points.length - 1;
  }

  // Each of these returns whether the point was kept.

  addNumber(point: Point, value: number): boolean {
    if (!this.#addPoint(point, point.set, NUMBER_SHAPE, 1)) return false;
    this.#draft.values.push(value);
    return true;
  }

  /** Adds a double by its bits, which keeps a staleness marker one. */
  addNumberBits(point: Point, low: number, high: number): boolean {
    if (!this.#addPoint(point, point.set, NUMBER_SHAPE, 1)) return false;
    this.#draft.values.pushBits(low, high);
    return true;
  }

  addHistogram(point: Point, histogram: Distribution): boolean {
    this.#leProbe ||= this.sets.probe('le');
    return this.#addDistribution(point, histogram, Part.Bucket, this.#leProbe);
  }

  addSummary(point: Point, summary: Distribution): boolean {
    this.#quantileProbe ||= this.sets.probe('quantile');
    return this.#addDistribution(point, summary, Part.Value, this.#quantileProbe);
  }

  /** Takes a `Histogram` message without its timestamp; see `writeNativeHistogram`. */
  addNativeHistogram(point: Point, message: Bytes, start: number, end: number): boolean {
    if (!this.#addPoint(point, point.set, NATIVE_SHAPE, 1)) return false;
    this.#draft.values.push(this.dictionary.bytes(message, start, end));
    return true;
  }

  /** A point with no sample, for exemplars that came without theirs. It is counted as one sample. */
  addExemplarsPoint(point: Point): boolean {
    if (!this.#addPoint(point, point.set, EXEMPLARS_SHAPE, 1)) return false;
    this.#draft.values.pushBits(STALE_LOW, STALE_HIGH);
    return true;
  }

  /** Attaches an exemplar to a point; on a histogram, to the bucket that its value falls in. */
  addExemplar(set: number, value: number, timeMs: number, point = this.lastPoint): void {
    if (set < 0) return;
    const draft = this.#draft;
    const shape = draft.points.get(point, InPoints.pointShape);
    const firstRow = draft.shapeStart.items[shape]!;
    let row = firstRow;
    if (draft.rowPart.items[row] === Part.Bucket) while (value > draft.rowBound.items[row]!) row++;
    draft.exemplarSample.push(draft.points.get(point, InPoints.pointValue) + row - firstRow);
    draft.exemplarSet.push(set);
    draft.exemplarValue.push(value);
    draft.exemplarTimeMs.push(timeMs || draft.pointTimeMs.items[point]!);
    this.checkSizeAfter(1);
  }

  /** Counts a point that is left out. */
  reject(rejection: number, family: number, samples = 1): false {
    let rejected = this.rejected.get(rejection);
    if (rejected === undefined) {
      rejected = { ...explain(rejection, this.rules.limits), points: 0, samples: 0 };
      if (family >= 0) rejected.message += `, first in metric ${quote(this.#nameOf(family))}`;
      this.rejected.set(rejection, rejected);
    }
    rejected.points++;
    rejected.samples += samples;
    this.checkSizeAfter(1);
    return false;
  }

  #nameOf(family: number): string {
    const { families } = this.#draft;
    const original = this.dictionary.stringOf(families.get(family, InFamilies.familyOriginalName));
    return original || this.dictionary.valueOf(families.get(family, InFamilies.familyName));
  }

  #addDistribution(point: Point, distribution: Distribution, boundPart: number, probe: number): boolean {
    const { bounds, values, count, sum, min, max, isStale } = distribution;
    const hasSum = Number(sum !== undefined || isStale);
    const hasMin = Number(min !== undefined);
    const hasMax = Number(max !== undefined);
    const parts =
      partBit(boundPart) | partBit(Part.Count) | (hasSum << Part.Sum) | (hasMin << Part.Min) | (hasMax << Part.Max);
    const rows = bounds.length + Number(boundPart === Part.Bucket) + 1 + hasSum + hasMin + hasMax;

    const shape =
      isStale || values.length === bounds.length ? this.#shapes.shapeFor(parts, bounds) : Rejection.BadBuckets;
    if (!this.#addPoint(point, this.sets.withBound(point.set, probe), shape, rows)) return false;

    const column = this.#draft.values;
    if (isStale) {
      for (let row = 0; row < rows; row++) column.pushBits(STALE_LOW, STALE_HIGH);
      return true;
    }
    for (const value of values) column.push(value);
    if (boundPart === Part.Bucket) column.push(count);
    column.push(count);
    if (sum !== undefined) column.push(sum);
    if (min !== undefined) column.push(min);
    if (max !== undefined) column.push(max);
    return true;
  }

  #addPoint({ family, timeMs, startMs }: Point, set: number, shape: number, rows: number): boolean {
    if ((family | set | shape) < 0) return this.reject(family < 0 ? family : Math.min(set, shape), family, rows);
    const { points, values, pointTimeMs, pointStartMs } = this.#draft;
    const point = points.addRow();
    points.set(point, InPoints.pointFamily, family);
    points.set(point, InPoints.pointSet, set);
    points.set(point, InPoints.pointShape, shape);
    points.set(point, InPoints.pointValue, values.length);
    pointTimeMs.push(timeMs === 0 ? this.rules.receivedMs : timeMs);
    pointStartMs.push(startMs);
    this.#samples += rows;
    this.checkSizeAfter(rows);
    return true;
  }

  /** For a receiver that adds labels or sets long before their points. Throws 413 past `max_batch_bytes`. */
  checkSizeAfter(items: number): void {
    if ((this.#itemsUntilSizeCheck -= items) < 0) this.#checkSize();
  }

  #checkSize(): void {
    this.#itemsUntilSizeCheck = ITEMS_PER_SIZE_CHECK;
    this.checkHeld(encodedSize(this.#draft));
  }

  /** Throws 413 past `max_batch_bytes`. Also for what a receiver gathers before it adds anything. */
  checkHeld(bytes: number): void {
    const limit = this.rules.limits.max_batch_bytes;
    if (bytes > limit) {
      throw tooLarge(`the request takes over ${limit} bytes once decoded (limits.max_batch_bytes)`);
    }
  }

  /** The Batch so far, valid until the next build. */
  build(): BuiltBatch {
    const samples = this.#samples;
    return this.#encode({ samples, forwardedSamples: samples, forwardedPoints: this.#draft.points.length });
  }

  /** Builds again with only these points, in this order. Backends get none of `withheld`. */
  select(forwarded: readonly number[], withheld: readonly number[] = []): BuiltBatch {
    const { points, pointTimeMs, pointStartMs, shapeStart } = this.#draft;
    const shapes = { shapeStart: shapeStart.items };
    const samplesIn = (some: readonly number[]): number =>
      some.reduce((sum, point) => sum + rowCountOf(shapes, points.get(point, InPoints.pointShape)), 0);
    const forwardedSamples = samplesIn(forwarded);
    this.#samples = forwardedSamples + samplesIn(withheld);

    const order = forwarded.concat(withheld);
    const ids = Object.values(InPoints).map((column) => points.column(column));
    for (const items of [...ids, pointTimeMs.items, pointStartMs.items]) items.set(order.map((point) => items[point]!));
    points.length = pointTimeMs.length = pointStartMs.length = order.length;
    return this.#encode({ samples: this.#samples, forwardedSamples, forwardedPoints: forwarded.length });
  }

  #encode(totals: Totals): BuiltBatch {
    this.#checkSize();
    const encoded = encodeBatch(this.#draft, totals, this.#encoded);
    return { batch: decodeBatch(encoded), encoded };
  }
}
