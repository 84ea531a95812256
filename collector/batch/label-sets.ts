import { NONE } from './batch.ts';
import { IdColumn, type Columns } from './columns.ts';
import type { Dictionary } from './dictionary.ts';
import { Rejection } from './rejection.ts';

/** Labels that every following point shares: a resource's, or a grouping key's. In each list the first of a name counts. */
export interface SharedLabels {
  /** These beat a point's own label of the same name. */
  overrides?: readonly number[];
  /** These apply only to a point that lacks the name. */
  fallbacks?: readonly number[];
  /** Labels whose values give the scope, where it is not that of `service_name` and `scope_name` on the series. */
  scope?: { service: number; scopeName: number };
}

/** Sorts and merges labels into a Batch's label sets. Methods return a set's id, or a `Rejection`. */
export class LabelSets {
  readonly #columns: Columns;
  readonly #dictionary: Dictionary;
  /** The labels of the set being made. */
  readonly #own = new IdColumn();
  /** Per set: the probe that its `setBoundAt` was found for, or `NONE`. */
  readonly #boundProbe = new IdColumn();
  #ownRejection = 0;
  #maxLabels = 0;

  // Probes are labels that stand for their names in comparisons.
  #nameProbe = NONE;
  #serviceProbe = NONE;
  #scopeProbe = NONE;
  #dataid = NONE;

  #shared: number[] = [];
  #fallbacks: readonly number[] = [];
  #scope: SharedLabels['scope'];
  #sharedRejection = 0;

  constructor(columns: Columns, dictionary: Dictionary) {
    this.#columns = columns;
    this.#dictionary = dictionary;
  }

  begin(dataid: number, maxLabels: number): void {
    this.#maxLabels = maxLabels;
    this.#own.clear();
    this.#ownRejection = 0;
    this.#boundProbe.clear();
    this.#columns.setStart.push(0);
    this.#nameProbe = this.probe('__name__');
    this.#serviceProbe = this.probe('service_name');
    this.#scopeProbe = this.probe('scope_name');
    this.#dataid = this.#dictionary.label('dataid', String(dataid));
    this.share({});
  }

  probe(name: string): number {
    return this.#dictionary.label(name, '?');
  }

  /** Sets the labels that the following sets share. `dataid` is always one, and nothing beats it. */
  share({ overrides = [], fallbacks = [], scope }: SharedLabels): void {
    const dictionary = this.#dictionary;
    const labels = [this.#nameProbe, this.#dataid, ...overrides, ...fallbacks];
    this.#sharedRejection = labels.find((label) => label < 0) ?? 0;
    this.#shared = labels
      .filter((label) => label > NONE)
      .sort((left, right) => dictionary.compareNames(left, right))
      .filter((label, index, sorted) => index === 0 || dictionary.compareNames(sorted[index - 1]!, label) !== 0);
    this.#fallbacks = fallbacks;
    this.#scope = scope;
  }

  /** Adds one of a point's own labels to the set being made. */
  add(label: number): void {
    if (label <= NONE) {
      this.#ownRejection ||= label;
      return;
    }
    const own = this.#own;
    if (own.length >= this.#maxLabels) {
      this.#ownRejection = Rejection.TooManyLabels;
      return;
    }
    // Insertion sort: sets are small, and often arrive sorted.
    let at = own.push(label);
    const items = own.items;
    for (; at > 0; at--) {
      const order = this.#dictionary.compareNames(items[at - 1]!, label);
      if (order === 0) this.#ownRejection ||= Rejection.DuplicateLabel;
      if (order <= 0) break;
      items[at] = items[at - 1]!;
    }
    items[at] = label;
  }

  /** Ends the set being made, as a series' labels: merged with the shared ones. */
  finish(): number {
    return this.#finish(this.#shared, this.#sharedRejection);
  }

  /** Ends the set being made, as an exemplar's labels: alone. */
  finishAlone(): number {
    return this.#finish([], 0);
  }

  #finish(shared: readonly number[], sharedRejection: number): number {
    const rejection = sharedRejection || this.#ownRejection;
    const set = rejection < 0 ? rejection : this.#merge(shared);
    this.#own.length = 0;
    this.#ownRejection = 0;
    return set;
  }

  #merge(shared: readonly number[]): number {
    const { setLabels } = this.#columns;
    const own = this.#own.items;
    const ownCount = this.#own.length;
    const start = setLabels.length;
    let nameAt = start;
    let next = 0;
    for (let label of shared) {
      let order = 1;
      while (next < ownCount && (order = this.#dictionary.compareNames(own[next]!, label)) < 0) {
        setLabels.push(own[next++]!);
      }
      if (order === 0) {
        if (this.#fallbacks.includes(label)) label = own[next]!;
        next++;
      }
      if (label === this.#nameProbe) nameAt = setLabels.length;
      else setLabels.push(label);
    }
    while (next < ownCount) setLabels.push(own[next++]!);

    if (setLabels.length - start + 1 > this.#maxLabels) {
      setLabels.length = start;
      return Rejection.TooManyLabels;
    }
    return this.#close(start, nameAt);
  }

  #close(start: number, nameAt: number): number {
    const columns = this.#columns;
    const end = columns.setLabels.length;
    columns.setStart.push(end);
    columns.setNameAt.push(nameAt);
    columns.setBoundAt.push(end);
    columns.setService.push(this.#scope?.service ?? this.#find(start, end, this.#serviceProbe));
    columns.setScopeName.push(this.#scope?.scopeName ?? this.#find(start, end, this.#scopeProbe));
    return this.#boundProbe.push(NONE);
  }

  /** The index of the first label in a run whose name is not before the probe's. */
  #place(start: number, end: number, probe: number): number {
    const labels = this.#columns.setLabels.items;
    while (start < end) {
      const middle = (start + end) >>> 1;
      if (this.#dictionary.compareNames(labels[middle]!, probe) < 0) start = middle + 1;
      else end = middle;
    }
    return start;
  }

  #find(start: number, end: number, probe: number): number {
    const at = this.#place(start, end, probe);
    const label = at < end ? this.#columns.setLabels.items[at]! : NONE;
    return label !== NONE && this.#dictionary.compareNames(label, probe) === 0 ? label : NONE;
  }

  /** The same labels with a place for `le` or `quantile`. A sender's own label of that name becomes `exported_…`. */
  withBound(set: number, probe: number): number {
    if (set < 0 || this.#boundProbe.items[set] === probe) return set;
    const { setStart, setBoundAt } = this.#columns;
    const start = setStart.items[set]!;
    const end = setStart.items[set + 1]!;
    if (end - start + 2 > this.#maxLabels) return Rejection.TooManyLabels;
    const clash = this.#find(start, end, probe);
    if (clash !== NONE || this.#boundProbe.items[set] !== NONE) return this.withBound(this.#copy(set, clash), probe);
    setBoundAt.items[set] = this.#place(start, end, probe);
    this.#boundProbe.items[set] = probe;
    return set;
  }

  #copy(set: number, renamed: number): number {
    const dictionary = this.#dictionary;
    const { setStart, setLabels, setService, setScopeName } = this.#columns;
    for (const label of setLabels.items.subarray(setStart.items[set], setStart.items[set + 1])) {
      this.add(
        label === renamed ? dictionary.label(`exported_${dictionary.nameOf(label)}`, dictionary.valueOf(label)) : label,
      );
    }
    const copy = this.#finish([this.#nameProbe], 0);
    if (copy >= 0) {
      setService.items[copy] = setService.items[set]!;
      setScopeName.items[copy] = setScopeName.items[set]!;
    }
    return copy;
  }
}
