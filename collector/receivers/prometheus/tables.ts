/** Tables that number the distinct keys of one request, from 0. Unlike a `SpanCache`, they forget nothing. */
import { IdColumn } from '../../batch/columns.ts';
import { areEqual, type Bytes } from '../../wire/bytes.ts';
import { avalanche, Hash } from '../../wire/hash.ts';

export const NO_ENTRY = -1;
/** Drawn per process, so that a sender cannot choose keys that collide. */
export const SEED = new Hash().low;

const MIN_SLOTS = 256;
/** A table that one large request grew past this is given back. */
const MAX_KEPT_SLOTS = 65_536;

/** Chains entries by their hashes. The caller keeps the keys and compares them. */
export class HashChains {
  #heads = new Int32Array(MIN_SLOTS).fill(NO_ENTRY);
  /** Per entry: its hash, and the next entry in its slot. Its length is twice that of `#heads`. */
  #links = new Int32Array(2 * MIN_SLOTS);
  /** How many of `#heads` are in use; a small request clears only a few. */
  #slots = MIN_SLOTS;
  size = 0;

  clear(): void {
    // The next request is likely to be about as large as the last.
    const slots = Math.min(MAX_KEPT_SLOTS, Math.max(MIN_SLOTS, 1 << (32 - Math.clz32(this.size))));
    this.size = 0;
    this.#resize(slots);
  }

  /** The newest entry with this hash, or `NO_ENTRY`. */
  first(hash: number): number {
    return this.#matching(this.#heads[hash & (this.#slots - 1)]!, hash);
  }

  next(entry: number): number {
    return this.#matching(this.#links[2 * entry + 1]!, this.#links[2 * entry]!);
  }

  add(hash: number): number {
    if (this.size === this.#slots) this.#resize(4 * this.#slots);
    this.#links[2 * this.size] = hash;
    this.#link(this.size);
    return this.size++;
  }

  #matching(entry: number, hash: number): number {
    const links = this.#links;
    while (entry !== NO_ENTRY && links[2 * entry] !== hash) entry = links[2 * entry + 1]!;
    return entry;
  }

  #link(entry: number): void {
    const slot = this.#links[2 * entry]! & (this.#slots - 1);
    this.#links[2 * entry + 1] = this.#heads[slot]!;
    this.#heads[slot] = entry;
  }

  #resize(slots: number): void {
    if (slots > this.#heads.length || this.#heads.length > MAX_KEPT_SLOTS) {
      const links = new Int32Array(2 * slots);
      links.set(this.#links.subarray(0, 2 * this.size));
      this.#links = links;
      this.#heads = new Int32Array(slots);
    }
    this.#slots = slots;
    this.#heads.fill(NO_ENTRY, 0, slots);
    for (let entry = 0; entry < this.size; entry++) this.#link(entry);
  }
}

function pushFour(column: IdColumn, first: number, second: number, third: number, fourth: number): void {
  column.ensure(4);
  const { items, length } = column;
  items[length] = first;
  items[length + 1] = second;
  items[length + 2] = third;
  items[length + 3] = fourth;
  column.length = length + 4;
}

/** Numbers keys of three whole numbers, the last of which may be as large as a time. */
export class TupleTable {
  readonly #chains = new HashChains();
  readonly #keys = new IdColumn();
  /** Whether the last `intern` added its key. */
  isNew = false;

  clear(): void {
    this.#chains.clear();
    this.#keys.clear();
  }

  intern(first: number, second: number, third = 0): number {
    const chains = this.#chains;
    const low = third >>> 0;
    const high = ((third - low) * 2 ** -32) >>> 0;
    const hash = avalanche(avalanche(avalanche(first ^ SEED) ^ second) + low + Math.imul(high, SEED | 1));
    const keys = this.#keys.items;
    let entry = chains.first(hash);
    for (; entry !== NO_ENTRY; entry = chains.next(entry)) {
      const at = 4 * entry;
      if (keys[at] === first && keys[at + 1] === second && keys[at + 2] === low && keys[at + 3] === high) break;
    }
    this.isNew = entry === NO_ENTRY;
    if (!this.isNew) return entry;
    pushFour(this.#keys, first, second, low, high);
    return chains.add(hash);
  }
}

/** Numbers keys that are one or two runs of a request's bytes: a name, or a label's name and value. */
export class SpanTable {
  readonly #chains = new HashChains();
  /** Per entry: the start and length of each run. */
  readonly #spans = new IdColumn();
  readonly #hash = new Hash();
  #lastHash = 0;
  /** Whether the last `intern` added its key. */
  isNew = false;

  clear(): void {
    this.#chains.clear();
    this.#spans.clear();
  }

  intern(source: Bytes, start: number, end: number, secondStart = 0, secondEnd = 0): number {
    const entry = this.find(source, start, end, secondStart, secondEnd);
    this.isNew = entry === NO_ENTRY;
    if (!this.isNew) return entry;
    pushFour(this.#spans, start, end - start, secondStart, secondEnd - secondStart);
    return this.#chains.add(this.#lastHash);
  }

  /** The key's entry, or `NO_ENTRY`. */
  find(source: Bytes, start: number, end: number, secondStart = 0, secondEnd = 0): number {
    const chains = this.#chains;
    const hash = this.#hash.reset().addBytes(source, start, end);
    if (secondStart < secondEnd) hash.addBytes(source, secondStart, secondEnd);
    // Both halves, since keys can be chosen that collide in one of them under any seed.
    let entry = chains.first((this.#lastHash = avalanche((hash.low + hash.high) | 0)));
    for (; entry !== NO_ENTRY; entry = chains.next(entry)) {
      if (this.#holds(source, 4 * entry, start, end) && this.#holds(source, 4 * entry + 2, secondStart, secondEnd))
        break;
    }
    return entry;
  }

  #holds(source: Bytes, at: number, start: number, end: number): boolean {
    const spans = this.#spans.items;
    const length = end - start;
    return spans[at + 1] === length && areEqual(source, spans[at]!, source, start, length);
  }
}
