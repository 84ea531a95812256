import { Hash } from '../../wire/hash.ts';

const seeded = new Hash();
const [SEED_LOW, SEED_HIGH] = [seeded.low | 1, seeded.high | 1];

/** Where to start probing for a stable hash. The seeds keep a sender from crowding one place. */
export function slotOf(low: number, high: number): number {
  const mixed = Math.imul(low, SEED_LOW) + Math.imul(high, SEED_HIGH);
  return mixed ^ (mixed >>> 15);
}

/** A map from 64-bit hashes, given in halves, so that a lookup allocates nothing. */
export class HashMap<Value> {
  /** Per slot: both halves, and the value's index plus one. */
  #slots = new Int32Array(3 * 16);
  #mask = 15;
  readonly #values: Value[] = [];

  get size(): number {
    return this.#values.length;
  }

  get(low: number, high: number): Value | undefined {
    const entry = this.#slots[this.#find(low, high) + 2]!;
    return entry === 0 ? undefined : this.#values[entry - 1];
  }

  /** The hash must be new. */
  add(low: number, high: number, value: Value): Value {
    if (2 * this.#values.length > this.#mask) this.#grow();
    this.#put(low, high, this.#values.push(value));
    return value;
  }

  #find(low: number, high: number): number {
    const slots = this.#slots;
    for (let slot = slotOf(low, high); ; slot++) {
      const at = 3 * (slot & this.#mask);
      if (slots[at + 2] === 0 || (slots[at] === low && slots[at + 1] === high)) return at;
    }
  }

  #put(low: number, high: number, entry: number): void {
    const at = this.#find(low, high);
    this.#slots[at] = low;
    this.#slots[at + 1] = high;
    this.#slots[at + 2] = entry;
  }

  #grow(): void {
    const old = this.#slots;
    this.#slots = new Int32Array(2 * old.length);
    this.#mask = 2 * this.#mask + 1;
    for (let at = 0; at < old.length; at += 3) if (old[at + 2] !== 0) this.#put(old[at]!, old[at + 1]!, old[at + 2]!);
  }
}
