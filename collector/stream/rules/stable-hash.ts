import type { Bytes } from '../../wire/bytes.ts';

const rotate = (word: number, bits: number): number => (word << bits) | (word >>> (32 - bits));

const mixLow = (low: number, high: number, word: number): number =>
  (Math.imul(rotate(low ^ Math.imul(word, 0xcc9e2d51), 15), 0x1b873593) + high) | 0;
/** Takes the `low` that the same word has given. */
const mixHigh = (low: number, high: number, word: number): number =>
  Math.imul(rotate((high + word) | 0, 13), 0x9e3779b1) ^ low;

function scramble(word: number): number {
  const once = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}

/**
 * A 64-bit hash that is the same in every process. Counters' baselines are stored under it, so it must never change.
 * It has no secret, so it only ever tells apart the series of one tenant.
 */
export class StableHash {
  low = 0;
  high = 0;

  reset(): this {
    this.low = 0x243f6a88;
    this.high = 0x13198a2e;
    return this;
  }

  addWord(word: number): this {
    this.low = mixLow(this.low, this.high, word);
    this.high = mixHigh(this.low, this.high, word);
    return this;
  }

  addBytes({ bytes, view }: Bytes, start: number, end: number): this {
    let at = start;
    let low = this.low | 0;
    let high = this.high | 0;
    for (; at + 4 <= end; at += 4) {
      const word = view.getInt32(at, true);
      low = mixLow(low, high, word);
      high = mixHigh(low, high, word);
    }
    this.low = low;
    this.high = high;
    let rest = (end - start) & 0xff;
    for (; at < end; at++) rest = (rest << 8) | bytes[at]!;
    return this.addWord(rest);
  }

  /** Spreads every bit over both halves, so that finished hashes can be added up. */
  finish(): this {
    this.low = scramble((this.low + scramble(this.high)) | 0);
    this.high = scramble(this.high ^ this.low);
    return this;
  }
}
