import { NameSet, type BatchHashes } from './batch-hashes.ts';

const MAX_SLOTS = 2 ** 14;
const MAX_SHARED = 256;

const shared = new Map<string, SetHashes>();

/** Hashes of some of each set's labels. A new Batch costs nothing, as a rule may have no business with it. */
export class SetHashes {
  low = 0;
  high = 0;
  readonly #names: NameSet | undefined;
  /** Per slot: which set of which Batch it is for, and both halves. */
  #slots = new Float64Array(3);
  #mask = 0;

  private constructor(names: NameSet | undefined) {
    this.#names = names;
  }

  /** With no `names`, of all labels. Rules that look at the same labels share one, so a set is hashed once for all. */
  static over(names: ReadonlySet<string> | undefined): SetHashes {
    const key = JSON.stringify(names ? [...names].sort() : null);
    if (shared.size >= MAX_SHARED) shared.clear();
    return shared.getOrInsertComputed(key, () => new SetHashes(names && new NameSet(names)));
  }

  of(hashes: BatchHashes, set: number): this {
    if (set > this.#mask && this.#mask < MAX_SLOTS - 1) this.#grow(hashes.batch.setStart.length);
    const slots = this.#slots;
    const at = 3 * (set & this.#mask);
    if (slots[at] !== hashes.firstSerial + set) {
      if (this.#names === undefined) hashes.start().addSet(set);
      else hashes.start().addNamed(set, this.#names);
      slots[at] = hashes.firstSerial + set;
      slots[at + 1] = hashes.low;
      slots[at + 2] = hashes.high;
    }
    this.low = slots[at + 1]! | 0;
    this.high = slots[at + 2]! | 0;
    return this;
  }

  #grow(sets: number): void {
    this.#mask = Math.min(MAX_SLOTS, 2 ** Math.ceil(Math.log2(sets))) - 1;
    this.#slots = new Float64Array(3 * (this.#mask + 1));
  }
}
