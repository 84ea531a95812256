import { commonPrefix, type Bytes } from './bytes.ts';
import { Hash } from './hash.ts';

/** No cached value is this low. */
export const MISS = -0x8000_0000;

const SLOTS = 4096;

/**
 * Remembers what a run of bytes in one request decoded to, so that a repeat is not decoded again.
 * A collision overwrites its slot: a miss only repeats work, and no input can make a look-up slow.
 */
export class SpanCache {
  /** Per slot: generation, start, length, value. */
  readonly #slots = new Int32Array(SLOTS * 4);
  readonly #hash = new Hash();
  #generation = 1;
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
    const length = end - start;
    const slot = (this.#hash.reset().addBytes(source, start, end).low & (SLOTS - 1)) * 4;
    if (
      slots[slot] === this.#generation &&
      slots[slot + 2] === length &&
      commonPrefix(source, slots[slot + 1]!, start, length) === length
    ) {
      return slots[slot + 3]!;
    }
    this.#missedSlot = slot;
    slots[slot] = 0;
    slots[slot + 1] = start;
    slots[slot + 2] = length;
    return MISS;
  }

  /** Stores and returns the value of the bytes that `find` last missed. */
  store(value: number): number {
    this.#slots[this.#missedSlot] = this.#generation;
    this.#slots[this.#missedSlot + 3] = value;
    return value;
  }
}
