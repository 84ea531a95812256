import { checkBoundCount, Distribution, type BatchBuilder } from '../../batch/builder.ts';
import { FloatColumn, IdColumn } from '../../batch/columns.ts';
import { formatBound } from '../../batch/naming.ts';
import type { Suffix } from '../prometheus/meanings.ts';
import type { SetTable } from '../prometheus/set-table.ts';
import { NO_ENTRY, TupleTable } from '../prometheus/tables.ts';
import { orRefuse, type Metric } from './metric.ts';
import type { Exemplar, PushSeries } from './series.ts';

/** A `Bounded` row is a bucket or a quantile. */
export const Row = { Bounded: 0, Count: 1, Sum: 2 } as const;

/** What a row and a group take here until they are flushed. */
const ROW_BYTES = 28;
const GROUP_BYTES = 64;

/**
 * Gathers the samples of histograms and summaries, which may come in any order, into groups by series and time.
 * A well-formed group becomes one point, which roll-ups can merge. Any other goes on sample by sample, as it came.
 */
export class Distributions {
  readonly #builder: BatchBuilder;
  readonly #series: PushSeries;
  readonly #sets: SetTable;
  readonly #whole = new Distribution();

  // Per group.
  readonly #groups = new TupleTable();
  #metrics: Metric[] = [];
  readonly #groupSet = new IdColumn();
  readonly #groupTimeMs = new FloatColumn();
  readonly #firstRow = new IdColumn();
  readonly #lastRow = new IdColumn();
  readonly #rowCount = new IdColumn();
  #group = NO_ENTRY;

  // Per row.
  readonly #nextRow = new IdColumn();
  readonly #kind = new IdColumn();
  readonly #bound = new FloatColumn();
  readonly #value = new FloatColumn();
  readonly #offset = new IdColumn();
  readonly #exemplars = new Map<number, Exemplar>();
  readonly #boundLabels = new Map<string, number>();

  /** Where in the body the row lies that `flush` was last at. */
  offset = 0;

  constructor(builder: BatchBuilder, series: PushSeries, sets: SetTable) {
    this.#builder = builder;
    this.#series = series;
    this.#sets = sets;
  }

  begin(): void {
    this.#boundLabels.clear();
    this.#clear();
  }

  #clear(): void {
    this.#groups.clear();
    this.#metrics = [];
    this.#group = NO_ENTRY;
    if (this.#exemplars.size > 0) this.#exemplars.clear();
    for (const column of [this.#groupSet, this.#firstRow, this.#lastRow, this.#rowCount]) column.clear();
    for (const column of [this.#nextRow, this.#kind, this.#offset]) column.clear();
    for (const column of [this.#groupTimeMs, this.#bound, this.#value]) column.clear();
  }

  /** Chooses the group for the following rows, of which there must be one, by the set and time of the series' `point`. */
  select(metric: Metric): void {
    const { set, timeMs } = this.#series.point;
    const group = this.#group;
    const isSame = group !== NO_ENTRY && this.#metrics[group] === metric && this.#groupSet.items[group] === set;
    if (isSame && this.#groupTimeMs.items[group] === timeMs) return;
    this.#group = this.#groups.intern(metric.nameId, set, timeMs);
    if (!this.#groups.isNew) return;
    this.#metrics.push(metric);
    this.#groupSet.push(set);
    this.#groupTimeMs.push(timeMs);
    this.#firstRow.push(this.#kind.length);
    this.#lastRow.push(this.#kind.length);
    this.#rowCount.push(0);
  }

  add(kind: number, bound: number, value: number, offset: number, exemplar?: Exemplar): void {
    // The limit leaves out the count, the sum and the `+Inf` bucket.
    checkBoundCount(++this.#rowCount.items[this.#group]! - 3);
    const row = this.#nextRow.push(0);
    this.#builder.checkHeld(row * ROW_BYTES + this.#metrics.length * GROUP_BYTES);
    const last = this.#lastRow.items[this.#group]!;
    if (last !== row) this.#nextRow.items[last] = row;
    this.#lastRow.items[this.#group] = row;
    this.#kind.push(kind);
    this.#bound.push(bound);
    this.#value.push(value);
    this.#offset.push(offset);
    if (exemplar !== undefined) this.#exemplars.set(row, exemplar);
  }

  /** Adds every group to the Batch, with the start time of the series' `point`. */
  flush(): void {
    const { point } = this.#series;
    for (let group = 0; group < this.#metrics.length; group++) {
      const metric = this.#metrics[group]!;
      const first = this.#firstRow.items[group]!;
      point.set = this.#groupSet.items[group]!;
      point.timeMs = this.#groupTimeMs.items[group]!;
      this.offset = this.#offset.items[first]!;
      if (!this.#assemble(metric, first)) this.#addApart(metric, this.#rowsFrom(first));
      else if (this.#series.addWhole(metric, this.#whole) && this.#exemplars.size > 0) {
        for (const row of this.#rowsFrom(first)) this.#addExemplarOf(row);
      }
    }
    this.#clear();
  }

  /** A group's rows. After its last comes 0, which can only be a first. */
  #rowsFrom(first: number): number[] {
    const rows = [first];
    for (let row = first; (row = this.#nextRow.items[row]!) !== 0;) rows.push(row);
    return rows;
  }

  /** Fills `#whole`, and says whether it expands to exactly the group's rows and makes sense. */
  #assemble({ type }: Metric, first: number): boolean {
    const whole = this.#whole;
    const { bounds, values } = whole;
    let [bounded, counts, sums, infinites, infinite] = [0, 0, 0, 0, 0];
    whole.sum = undefined;
    let row = first;
    do {
      const kind = this.#kind.items[row];
      const value = this.#value.items[row]!;
      if (kind === Row.Count) {
        whole.count = value;
        counts++;
      } else if (kind === Row.Sum) {
        whole.sum = value;
        sums++;
      } else if (this.#bound.items[row] === Infinity) {
        infinite = value;
        infinites++;
      } else {
        bounds[bounded] = this.#bound.items[row]!;
        values[bounded++] = value;
      }
    } while ((row = this.#nextRow.items[row]!) !== 0);
    // Setting an array's length is slow, and a family's points have the same bounds.
    if (bounds.length !== bounded) bounds.length = values.length = bounded;

    if (counts !== 1 || sums > 1 || !(rises(bounds) || rises(sortByBound(whole)))) return false;
    if (type === 'summary') return infinites === 0 && (bounded === 0 || (bounds[0]! >= 0 && bounds.at(-1)! <= 1));
    return type === 'histogram' && infinites === 1 && infinite === whole.count && isRunningTotal(values, infinite);
  }

  #addApart(metric: Metric, rows: number[]): void {
    const { point } = this.#series;
    const { set } = point;
    const isSummary = metric.type === 'summary';
    const suffixes: Suffix[] = [isSummary ? '' : '_bucket', '_count', '_sum'];
    for (const row of rows) {
      const kind = this.#kind.items[row]!;
      this.offset = this.#offset.items[row]!;
      point.set = kind === Row.Bounded ? this.#withBound(set, isSummary, this.#bound.items[row]!) : set;
      this.#series.addNumber(metric, suffixes[kind]!, this.#value.items[row]!);
      this.#addExemplarOf(row);
    }
  }

  /** Spells the bound as a whole point's is spelled, so that a series does not change with its neighbours. */
  #withBound(set: number, isSummary: boolean, bound: number): number {
    const [name, value] = [isSummary ? 'quantile' : 'le', Number.isNaN(bound) ? 'NaN' : formatBound(bound)];
    const label = this.#boundLabels.getOrInsertComputed(name + value, () =>
      this.#builder.dictionary.label(name, value),
    );
    this.#sets.resume(set);
    this.#sets.add(label);
    return orRefuse(this.#sets.finish(), this.#builder);
  }

  #addExemplarOf(row: number): void {
    const exemplar = this.#exemplars.get(row);
    if (exemplar !== undefined) this.#series.addExemplar(exemplar);
  }
}

function rises(bounds: readonly number[]): boolean {
  for (let at = 0; at < bounds.length; at++)
    if (!(bounds[at]! > (at === 0 ? -Infinity : bounds[at - 1]!))) return false;
  return true;
}

/** Returns the bounds. */
function sortByBound({ bounds, values }: Distribution): number[] {
  const pairs = bounds.map((bound, at) => [bound, values[at]!] as const).sort(([left], [right]) => left - right);
  pairs.forEach(([bound, value], at) => ([bounds[at], values[at]] = [bound, value]));
  return bounds;
}

function isRunningTotal(totals: readonly number[], count: number): boolean {
  let before = 0;
  for (const total of totals) {
    if (!(total >= before)) return false;
    before = total;
  }
  return count >= before;
}
