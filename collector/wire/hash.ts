import { randomBytes } from 'node:crypto';
import type { Bytes } from './bytes.ts';

// Drawn per process, so that a sender cannot prepare inputs that collide. Never store these hashes.
const SEED_LOW = randomBytes(4).readInt32LE();
const SEED_HIGH = randomBytes(4).readInt32LE();

function mixLow(state: number, word: number): number {
  const product = Math.imul(state ^ word, 0x9e3779b1);
  return product ^ (product >>> 15);
}

function mixHigh(state: number, word: number): number {
  const product = Math.imul(state + word, 0x85ebca77);
  return (((product << 13) | (product >>> 19)) + word) | 0;
}

/** Spreads every bit of a hash's state over all 32. */
export function avalanche(state: number): number {
  const once = Math.imul(state ^ (state >>> 16), 0x7feb352d);
  const twice = Math.imul(once ^ (once >>> 15), 0x846ca68b);
  return twice ^ (twice >>> 16);
}

/** A fast 64-bit hash, kept as two halves so that no step allocates. Not cryptographic. */
export class Hash {
  low = SEED_LOW;
  high = SEED_HIGH;

  reset(low = SEED_LOW, high = SEED_HIGH): this {
    this.low = low;
    this.high = high;
    return this;
  }

  addWord(word: number): this {
    this.low = mixLow(this.low, word);
    this.high = mixHigh(this.high, word);
    return this;
  }

  addBytes({ bytes, view }: Bytes, start: number, end: number): this {
    let low = mixLow(this.low, end - start);
    let high = mixHigh(this.high, end - start);
    let at = start;
    for (; at + 4 <= end; at += 4) {
      const word = view.getInt32(at, true);
      low = mixLow(low, word);
      high = mixHigh(high, word);
    }
    let rest = 0;
    for (; at < end; at++) rest = (rest << 8) | bytes[at]!;
    this.low = mixLow(low, rest);
    this.high = mixHigh(high, rest);
    return this;
  }
}

/** A 32-bit hash, quicker than `Hash`, for a cache that compares the bytes anyway. */
export function quickHash({ bytes, view }: Bytes, start: number, end: number): number {
  let even = SEED_LOW;
  let odd = SEED_HIGH ^ (end - start);
  let at = start;
  for (; at + 8 <= end; at += 8) {
    even = mixLow(even, view.getInt32(at, true));
    odd = mixLow(odd, view.getInt32(at + 4, true));
  }
  if (end - start >= 8)
    return mixLow(mixLow(even, view.getInt32(end - 8, true)), mixHigh(odd, view.getInt32(end - 4, true)));
  for (; at < end; at++) odd = mixLow(odd, bytes[at]!);
  return odd;
}
