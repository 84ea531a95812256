import { areEqual, type Bytes } from './bytes.ts';
import { quickHash } from './hash.ts';

/** No cached value is this low. */
export const MISS = -0x8000_0000;

const SLOT_BITS = 12;
// The words of a slot.
const GENERATION = 0;
const START = 1;
const LENGTH = 2;
const VALUE = 3;
/** The slot that was looked up after this one, last time. */
const SUCCESSOR = 4;
const SLOT_WORDS = 5;

/**
 * Remembers what a run of bytes in one request decoded to, so that a repeat is not decoded again.
 * A collision overwrites its slot: a miss only repeats work, and no input can make a look-up slow.
 */
export class SpanCache {
  readonly #slots = new Int32Array(SLOT_WORDS << SLOT_BITS);
  #generation = 1;
  #lastSlot = 0;
  #missedSlot = 0;

  /** Call this whenever the bytes change, or what they would decode to. */
  clear(): void {
    if (++this.#generation < 0x7fff_ffff) return;
    this.#slots.fill(0);
    this.#generation = 1;
  }

  /** The value stored for equal bytes, or `MISS`. */
  find(source: Bytes, start: number, end: number): number {
    const slots = this.#slots;
    // Spans tend to come round in the same order, and a right guess saves the hash.
    let slot = slots[this.#lastSlot + SUCCESSOR]!;
    let isFound = this.#holds(slot, source, start, end);
    if (!isFound) {
      slot = slots[this.#lastSlot + SUCCESSOR] = (quickHash(source, start, end) >>> (32 - SLOT_BITS)) * SLOT_WORDS;
      isFound = this.#holds(slot, source, start, end);
    }
    this.#lastSlot = slot;
    if (isFound) return slots[slot + VALUE]!;
    this.#missedSlot = slot;
    slots[slot + GENERATION] = 0;
    slots[slot + START] = start;
    slots[slot + LENGTH] = end - start;
    return MISS;
  }

  #holds(slot: number, source: Bytes, start: number, end: number): boolean {
    const slots = this.#slots;
    return (
      slots[slot + GENERATION] === this.#generation &&
      slots[slot + LENGTH] === end - start &&
      areEqual(source, slots[slot + START]!, source, start, end - start)
    );
  }

  /** Stores and returns the value of the bytes that `find` last missed. */
  store(value: number): number {
    this.#slots[this.#missedSlot + GENERATION] = this.#generation;
    this.#slots[this.#missedSlot + VALUE] = value;
    return value;
  }
}
