import { NONE } from './batch.ts';
import { IdColumn } from './columns.ts';
import type { Dictionary } from './dictionary.ts';
import { InSets, type Draft } from './draft.ts';
import { NameOrder } from './name-order.ts';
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

/** The shared labels start with `__name__`, whose place is noted, and `dataid`. */
const NAME_INDEX = 0;
/** Shared labels may repeat a name, as when a resource has its own `scope_name`. */
const SPARE_LABELS = 16;

/** Sorts and merges labels into a Batch's label sets. Methods return a set's id, or a `Rejection`. */
export class LabelSets {
  readonly #draft: Draft;
  readonly #dictionary: Dictionary;
  /** The labels of the set being made. */
  readonly #own: NameOrder;
  readonly #shared: NameOrder;
  /** Per set: the probe that its `setBoundAt` was found for, or `NONE`. */
  readonly #boundProbe = new IdColumn();
  #ownRejection = 0;
  #maxLabels = 0;

  // Probes are labels that stand for their names in comparisons.
  #nameProbe = NONE;
  #serviceProbe = NONE;
  #scopeProbe = NONE;
  #dataid = NONE;

  /** Shared labels from this index on are fallbacks. */
  #firstFallback = 0;
  #scope: SharedLabels['scope'];
  #sharedRejection = 0;

  /**
   * How the last set was merged, which holds while the names stay the same. For each of its labels: twice its index
   * among the own labels, or that plus one among the shared.
   */
  readonly #plan = new IdColumn();
  #isPlanned = false;
  // Places in the plan, or -1.
  #nameAt = 0;
  #serviceAt = -1;
  #scopeNameAt = -1;

  constructor(draft: Draft, dictionary: Dictionary) {
    this.#draft = draft;
    this.#dictionary = dictionary;
    this.#own = new NameOrder(dictionary);
    this.#shared = new NameOrder(dictionary);
  }

  begin(dataid: number, maxLabels: number): void {
    this.#maxLabels = maxLabels;
    this.#own.clear();
    this.#shared.clear();
    this.#isPlanned = false;
    this.#ownRejection = 0;
    this.#boundProbe.clear();
    this.#draft.setStart.push(0);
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
    const { labels } = this.#shared;
    labels.length = this.#sharedRejection = 0;
    labels.push(this.#nameProbe);
    labels.push(this.#dataid);
    this.#addShared(overrides);
    const firstFallback = labels.length;
    this.#addShared(fallbacks);
    if (this.#shared.sort() || firstFallback !== this.#firstFallback) this.#isPlanned = false;
    this.#firstFallback = firstFallback;
    this.#scope = scope;
  }

  #addShared(labels: readonly number[]): void {
    for (const label of labels) {
      if (label <= NONE) this.#sharedRejection ||= label;
      else if (this.#shared.labels.length < this.#maxLabels + SPARE_LABELS) this.#shared.labels.push(label);
      else this.#sharedRejection = Rejection.TooManyLabels;
    }
  }

  /** Adds one of a point's own labels to the set being made. */
  add(label: number): void {
    const { labels } = this.#own;
    if (label <= NONE) this.#ownRejection ||= label;
    else if (labels.length < this.#maxLabels) labels.push(label);
    else this.#ownRejection = Rejection.TooManyLabels;
  }

  /** Ends the set being made, as a series' labels: merged with the shared ones. */
  finish(): number {
    const rejection = this.#sortOwn() || this.#sharedRejection;
    return this.#reset(rejection < 0 ? rejection : this.#merge());
  }

  /** Ends the set being made, as an exemplar's labels: alone. */
  finishAlone(): number {
    const rejection = this.#sortOwn();
    if (rejection < 0) return this.#reset(rejection);
    const { setLabels } = this.#draft;
    const start = setLabels.length;
    for (let place = 0; place < this.#own.distinct.length; place++) setLabels.push(this.#own.at(place));
    return this.#reset(this.#close(this.#place(start, setLabels.length, this.#nameProbe), NONE, NONE));
  }

  #sortOwn(): number {
    if (this.#ownRejection < 0) return this.#ownRejection;
    if (this.#own.sort()) this.#isPlanned = false;
    return this.#own.hasRepeat ? Rejection.DuplicateLabel : 0;
  }

  #reset(set: number): number {
    this.#own.labels.length = this.#ownRejection = 0;
    return set;
  }

  #merge(): number {
    const wasPlanned = this.#isPlanned;
    if (!wasPlanned) this.#makePlan();
    const { items: plan, length } = this.#plan;
    if (length + 1 > this.#maxLabels) return Rejection.TooManyLabels;

    const { setLabels } = this.#draft;
    setLabels.ensure(length);
    const { items: labels, length: start } = setLabels;
    const own = this.#own.labels.items;
    const shared = this.#shared.labels.items;
    for (let place = 0; place < length; place++) {
      const step = plan[place]!;
      labels[start + place] = ((step & 1) === 0 ? own : shared)[step >> 1]!;
    }
    setLabels.length += length;
    if (!wasPlanned) {
      this.#serviceAt = this.#find(start, start + length, this.#serviceProbe) - start;
      this.#scopeNameAt = this.#find(start, start + length, this.#scopeProbe) - start;
      this.#isPlanned = true;
    }
    const service = this.#scope?.service ?? (this.#serviceAt < 0 ? NONE : labels[start + this.#serviceAt]!);
    const scopeName = this.#scope?.scopeName ?? (this.#scopeNameAt < 0 ? NONE : labels[start + this.#scopeNameAt]!);
    return this.#close(start + this.#nameAt, service, scopeName);
  }

  #makePlan(): void {
    const own = this.#own;
    const shared = this.#shared;
    const plan = this.#plan;
    const ownStep = (place: number): number => 2 * own.distinct.items[place]!;
    let next = 0;
    plan.length = 0;
    for (let place = 0; place < shared.distinct.length; place++) {
      const index = shared.distinct.items[place]!;
      let order = 1;
      while (
        next < own.distinct.length &&
        (order = this.#dictionary.compareNames(own.at(next), shared.at(place))) < 0
      ) {
        plan.push(ownStep(next++));
      }
      if (index === NAME_INDEX) this.#nameAt = plan.length;
      else plan.push(order === 0 && index >= this.#firstFallback ? ownStep(next) : 2 * index + 1);
      if (order === 0) next++;
    }
    while (next < own.distinct.length) plan.push(ownStep(next++));
  }

  #close(nameAt: number, service: number, scopeName: number): number {
    const { sets, setStart, setLabels } = this.#draft;
    const set = sets.addRow();
    sets.set(set, InSets.setNameAt, nameAt);
    sets.set(set, InSets.setBoundAt, setLabels.length);
    sets.set(set, InSets.setService, service);
    sets.set(set, InSets.setScopeName, scopeName);
    setStart.push(setLabels.length);
    this.#boundProbe.push(NONE);
    return set;
  }

  /** The index of the first label in a run whose name is not before the probe's. */
  #place(start: number, end: number, probe: number): number {
    const labels = this.#draft.setLabels.items;
    while (start < end) {
      const middle = (start + end) >>> 1;
      if (this.#dictionary.compareNames(labels[middle]!, probe) < 0) start = middle + 1;
      else end = middle;
    }
    return start;
  }

  /** The index of the label in a run that has the probe's name, or -1. */
  #find(start: number, end: number, probe: number): number {
    const at = this.#place(start, end, probe);
    return at < end && this.#dictionary.compareNames(this.#draft.setLabels.items[at]!, probe) === 0 ? at : -1;
  }

  /** The same labels with a place for `le` or `quantile`. A sender's own label of that name becomes `exported_…`. */
  withBound(set: number, probe: number): number {
    if (set < 0 || this.#boundProbe.items[set] === probe) return set;
    const { setStart, sets } = this.#draft;
    const start = setStart.items[set]!;
    const end = setStart.items[set + 1]!;
    if (end - start + 2 > this.#maxLabels) return Rejection.TooManyLabels;
    const clash = this.#find(start, end, probe);
    if (clash >= 0 || this.#boundProbe.items[set] !== NONE) return this.withBound(this.#copy(set, clash), probe);
    sets.set(set, InSets.setBoundAt, this.#place(start, end, probe));
    this.#boundProbe.items[set] = probe;
    return set;
  }

  #copy(set: number, renamedAt: number): number {
    const dictionary = this.#dictionary;
    const { setStart, setLabels, sets } = this.#draft;
    for (let at = setStart.items[set]!; at < setStart.items[set + 1]!; at++) {
      const label = setLabels.items[at]!;
      this.add(
        at === renamedAt ? dictionary.label(`exported_${dictionary.nameOf(label)}`, dictionary.valueOf(label)) : label,
      );
    }
    const copy = this.finishAlone();
    if (copy < 0) return copy;
    for (const column of [InSets.setService, InSets.setScopeName]) sets.set(copy, column, sets.get(set, column));
    return copy;
  }
}
