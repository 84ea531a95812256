import { nameLabelOf, rowCountOf, type Batch } from '../batch/batch.ts';

/** Some of the rows of a list of Batches, which are numbered from 0 in order. */
export interface Selection {
  from: number;
  to: number;
  /** If present, only rows with a 1 here, at `row - from`. */
  mask?: Uint8Array;
}

/** Steps through Batches one outgoing sample at a time, expanding histograms and summaries. */
export class Rows {
  readonly #batches: Iterator<Batch, undefined>;
  readonly #selection: Selection;
  /** The number of the next row to look at, where it lies in its shape, and where that shape ends. */
  #nextRow = 0;
  #nextInShape = 0;
  #shapeEnd = 0;
  #valueOffset = 0;

  /** The rows that an encoder could not write. */
  readonly passedOver: number[] = [];

  // The current row.
  row = -1;
  batch!: Batch;
  point = -1;
  set = 0;
  family = 0;
  part = 0;
  nameLabel = 0;
  /** Its `le` or `quantile` label, or `NONE`. */
  boundLabel = 0;
  /** Its index in the Batch's values. */
  sample = 0;

  constructor(batches: Iterable<Batch, undefined>, selection: Selection) {
    this.#batches = batches[Symbol.iterator]();
    this.#selection = selection;
    this.batch = this.#batches.next().value!;
  }

  next(): boolean {
    const { from, to, mask } = this.#selection;
    while (this.#nextRow < to && from < to) {
      if (this.#nextInShape === this.#shapeEnd) this.#nextPoint(from);
      const inShape = this.#nextInShape++;
      const row = this.#nextRow++;
      if (row < from || (mask !== undefined && mask[row - from] === 0)) continue;
      const batch = this.batch;
      this.row = row;
      this.part = batch.rowPart[inShape]!;
      this.nameLabel = nameLabelOf(batch, this.family, this.part);
      this.boundLabel = batch.rowLabel[inShape]!;
      this.sample = this.#valueOffset + inShape;
      return true;
    }
    return false;
  }

  /** Moves to the next point that has a row at or after `from`. */
  #nextPoint(from: number): void {
    let batch = this.batch;
    let point = this.point + 1;
    for (; ; point++) {
      while (point === batch.forwardedPoints) {
        batch = this.#batches.next().value!;
        point = 0;
      }
      const rows = rowCountOf(batch, batch.pointShape[point]!);
      if (this.#nextRow + rows > from) break;
      this.#nextRow += rows;
    }
    const shape = batch.pointShape[point]!;
    this.batch = batch;
    this.point = point;
    this.set = batch.pointSet[point]!;
    this.family = batch.pointFamily[point]!;
    this.#nextInShape = batch.shapeStart[shape]!;
    this.#shapeEnd = batch.shapeStart[shape + 1]!;
    this.#valueOffset = batch.pointValue[point]! - this.#nextInShape;
  }
}

/** A Batch's exemplars by the sample that they belong to, oldest first; undefined if it has none. */
export function exemplarsBySample(batch: Batch): Map<number, number[]> | undefined {
  if (batch.exemplarSample.length === 0) return undefined;
  const byTime = [...batch.exemplarSample.keys()].sort((a, b) => batch.exemplarTimeMs[a]! - batch.exemplarTimeMs[b]!);
  return Map.groupBy(byTime, (exemplar) => batch.exemplarSample[exemplar]!);
}
