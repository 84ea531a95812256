import { BloomSet, ExactSet, readWords, type Words } from './digest-sets.ts';
import type { FilterShape } from './settings.ts';
import type { Digest } from './version.ts';

const FIRST_SET_BYTES = 256;
const GOLDEN_RATIO = 0.618_033_988_749_895;
const scratch = new Int32Array(4);

/** The versions confirmed between two rotations: an exact set, until that would outgrow the Bloom bitmap. */
class Generation {
  versions = 0;
  /** Versions that did not replace another of their key. */
  keys = 0;
  #set: ExactSet | BloomSet | undefined;

  get bytes(): number {
    return this.#set?.bytes ?? 0;
  }

  has(words: Words): boolean {
    return this.#set?.has(words) ?? false;
  }

  add(words: Words, shape: FilterShape): void {
    let set = this.#set;
    if (set === undefined || (set instanceof ExactSet && set.isCrowded)) {
      const bytes = Math.max(FIRST_SET_BYTES, 2 * this.bytes);
      const larger = bytes <= shape.bytes ? new ExactSet(bytes) : new BloomSet(shape.bytes, shape.hashes);
      set?.copyTo(larger);
      this.#set = set = larger;
    }
    set.add(words);
    this.versions++;
  }
}

/** The memory that all filters share. */
export class FilterBudget {
  maxBytes = Infinity;
  #usedBytes = 0;
  #users = 0;

  /** Once the budget is spent, only a filter below an even share may grow, so the largest stop first. */
  admits(filterBytes: number): boolean {
    return this.#usedBytes < this.maxBytes || filterBytes * this.#users < this.maxBytes;
  }

  resize(fromBytes: number, toBytes: number): void {
    this.#usedBytes += toBytes - fromBytes;
    this.#users += Math.sign(toBytes) - Math.sign(fromBytes);
  }
}

/** Remembers each of a DataID's confirmed versions for between one and two rotations. Looking never renews one. */
export class RotatingFilter {
  shape: FilterShape;
  readonly #budget: FilterBudget;
  /** Where in a period this filter rotates. Neighbouring DataIDs land far apart. */
  readonly #phase: number;
  #periodMs = 0;
  #rotatesAtMs = 0;
  #current = new Generation();
  #previous = new Generation();

  constructor(dataid: number, shape: FilterShape, budget: FilterBudget) {
    this.shape = shape;
    this.#budget = budget;
    this.#phase = (dataid * GOLDEN_RATIO) % 1;
  }

  get bytes(): number {
    return this.#current.bytes + this.#previous.bytes;
  }

  get versions(): number {
    return this.#current.versions + this.#previous.versions;
  }

  get keys(): number {
    return this.#current.keys + this.#previous.keys;
  }

  /** Versions in the current generation. */
  get used(): number {
    return this.#current.versions;
  }

  /** How many more versions fit before the next rotation. */
  get room(): number {
    return this.#budget.admits(this.bytes) ? this.shape.capacity - this.used : 0;
  }

  has(digest: Digest): boolean {
    const words = readWords(digest, scratch);
    return this.#current.has(words) || this.#previous.has(words);
  }

  add(digest: Digest, isNewKey: boolean): void {
    const words = readWords(digest, scratch);
    if (this.#current.has(words)) return;
    const bytes = this.bytes;
    this.#current.add(words, this.shape);
    if (isNewKey) this.#current.keys++;
    this.#budget.resize(bytes, this.bytes);
  }

  /** Rotates if a boundary has passed, and says whether it did. Boundaries keep their beat however late this is. */
  rotate(nowMs: number, periodMs: number): boolean {
    if (periodMs !== this.#periodMs) {
      this.#periodMs = periodMs;
      this.#rotatesAtMs = (Math.floor(nowMs / periodMs - this.#phase) + 1 + this.#phase) * periodMs;
    }
    if (nowMs < this.#rotatesAtMs) return false;
    const boundaries = 1 + Math.floor((nowMs - this.#rotatesAtMs) / periodMs);
    this.#rotatesAtMs += boundaries * periodMs;
    this.#startGeneration(boundaries === 1 ? this.#current : new Generation());
    return true;
  }

  clear(): void {
    this.#startGeneration(new Generation());
  }

  #startGeneration(previous: Generation): void {
    this.#budget.resize(this.bytes, previous.bytes);
    this.#previous = previous;
    this.#current = new Generation();
  }
}
