import { IdColumn } from './columns.ts';
import type { Dictionary } from './dictionary.ts';

/** Sorts a list of labels by name. One list mostly has the same names as the last, whose order then serves again. */
export class NameOrder {
  /** The caller fills this, and then sorts. */
  readonly labels = new IdColumn();
  /** Indexes into `labels`, by name. Of those that share a name, only the first is here. */
  readonly distinct = new IdColumn();
  readonly #dictionary: Dictionary;
  readonly #last = new IdColumn();

  constructor(dictionary: Dictionary) {
    this.#dictionary = dictionary;
  }

  /** Call for each Batch. */
  clear(): void {
    this.labels.clear();
    this.distinct.clear();
    this.#last.clear();
  }

  get hasRepeat(): boolean {
    return this.distinct.length < this.labels.length;
  }

  /** The label at a place in the order. */
  at(place: number): number {
    return this.labels.items[this.distinct.items[place]!]!;
  }

  /** Returns whether the names differ from the last list's. */
  sort(): boolean {
    if (this.#hasSameNames()) return false;
    this.#last.length = this.distinct.length = 0;
    for (let index = 0; index < this.labels.length; index++) {
      this.#last.push(this.labels.items[index]!);
      this.#insert(index);
    }
    return true;
  }

  #hasSameNames(): boolean {
    const { items, length } = this.labels;
    const last = this.#last.items;
    if (length !== this.#last.length) return false;
    for (let index = 0; index < length; index++) {
      if (items[index] === last[index]) continue;
      if (!this.#dictionary.haveSameName(items[index]!, last[index]!)) return false;
      last[index] = items[index]!;
    }
    return true;
  }

  #insert(index: number): void {
    const { distinct } = this;
    const label = this.labels.items[index]!;
    let low = 0;
    let high = distinct.length;
    // A binary search that tries the end first, since labels often arrive sorted.
    for (let middle = high - 1; low < high; middle = (low + high) >> 1) {
      const order = this.#dictionary.compareNames(this.at(middle), label);
      if (order === 0) return;
      if (order < 0) low = middle + 1;
      else high = middle;
    }
    for (let place = distinct.push(index); place > low; place--) distinct.items[place] = distinct.items[place - 1]!;
    distinct.items[low] = index;
  }
}
