import { NONE } from '../../batch/batch.ts';
import type { BatchBuilder } from '../../batch/builder.ts';
import { IdColumn } from '../../batch/columns.ts';
import { Rejection } from '../../batch/rejection.ts';
import { avalanche } from '../../wire/hash.ts';
import { HashChains, NO_ENTRY, SEED } from './tables.ts';

const NO_SET = -1;

/** Gives series with the same labels, in any order, the same label set, which is sorted and merged only once. */
export class SetTable {
  readonly #builder: BatchBuilder;
  readonly #chains = new HashChains();
  /** Each entry's own labels, then those of the set being made. */
  readonly #labels = new IdColumn();
  readonly #starts = new IdColumn();
  /** Per entry, the builder's set; and per set, its entry. */
  readonly #sets = new IdColumn();
  readonly #entries = new IdColumn();
  /** The set that the one being made equals so far, if its labels have not been spelled out. */
  #resumed = NO_SET;
  #start = 0;
  #hash = 0;
  #rejection = 0;
  #maxLabels = 0;

  constructor(builder: BatchBuilder) {
    this.#builder = builder;
  }

  begin(): void {
    this.#chains.clear();
    for (const column of [this.#labels, this.#starts, this.#sets, this.#entries]) column.clear();
    this.#starts.push(0);
    this.#resumed = NO_SET;
    this.#start = this.#hash = this.#rejection = 0;
    this.#maxLabels = this.#builder.rules.limits.max_labels;
  }

  /** Why the set being made will be refused, or 0. */
  get rejection(): number {
    return this.#rejection;
  }

  /** Takes a label's id, `NONE` or a `Rejection`. */
  add(label: number): void {
    if (this.#resumed !== NO_SET) this.#spellOut();
    if (label <= NONE) {
      this.#rejection ||= label;
    } else if (this.#labels.length - this.#start >= this.#maxLabels) {
      this.#rejection = Rejection.TooManyLabels;
    } else {
      this.#labels.push(label);
      this.#hash = (this.#hash + avalanche(label ^ SEED)) | 0;
    }
  }

  /** Starts with the labels of a set that `finish` gave. Returns how many they are. */
  resume(set: number): number {
    const entry = this.#entries.items[set]!;
    this.#resumed = set;
    return this.#starts.items[entry + 1]! - this.#starts.items[entry]!;
  }

  #spellOut(): void {
    const entry = this.#entries.items[this.#resumed]!;
    const starts = this.#starts.items;
    this.#resumed = NO_SET;
    for (let at = starts[entry]!; at < starts[entry + 1]!; at++) this.add(this.#labels.items[at]!);
  }

  /** Returns the set's id, or a `Rejection`. */
  finish(): number {
    const resumed = this.#resumed;
    this.#resumed = NO_SET;
    if (resumed !== NO_SET) return resumed;
    const set = this.#rejection || this.#findOrAdd();
    this.#labels.length = this.#start;
    this.#hash = this.#rejection = 0;
    return set;
  }

  #findOrAdd(): number {
    const chains = this.#chains;
    for (let entry = chains.first(this.#hash); entry !== NO_ENTRY; entry = chains.next(entry)) {
      if (this.#isBeingMade(entry)) return this.#sets.items[entry]!;
    }
    const builder = this.#builder;
    const { items, length } = this.#labels;
    for (let at = this.#start; at < length; at++) builder.sets.add(items[at]!);
    const set = builder.sets.finish();
    builder.checkSizeAfter(1 + length - this.#start);
    if (set < 0) return set;

    this.#entries.put(set, chains.add(this.#hash));
    this.#sets.push(set);
    this.#starts.push((this.#start = length));
    return set;
  }

  #isBeingMade(entry: number): boolean {
    const { items, length } = this.#labels;
    const start = this.#starts.items[entry]!;
    const count = length - this.#start;
    if (this.#starts.items[entry + 1]! - start !== count) return false;
    for (let index = 0; index < count; index++) {
      const label = items[start + index]!;
      if (label !== items[this.#start + index] && !items.subarray(this.#start, length).includes(label)) return false;
    }
    return true;
  }
}
