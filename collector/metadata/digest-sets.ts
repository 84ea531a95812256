/** The two forms of a filter's generation. Both know a version by the first 128 bits of its digest. */
import type { Digest } from './version.ts';

export type Words = Int32Array;
const WORDS = 4;

/** The lowest bit is always set, so that a first word of 0 means a free place. */
export function readWords(digest: Digest, into: Words): Words {
  for (let byte = 0; byte < 4 * WORDS; byte++) into[byte >> 2] = (into[byte >> 2]! << 8) | digest.charCodeAt(byte);
  into[0]! |= 1;
  return into;
}

export class ExactSet {
  readonly #places: Int32Array;
  #size = 0;

  /** `bytes` is a power of two. */
  constructor(bytes: number) {
    this.#places = new Int32Array(bytes / 4);
  }

  get bytes(): number {
    return this.#places.byteLength;
  }

  get isCrowded(): boolean {
    return this.#size * WORDS >= 0.75 * this.#places.length;
  }

  has(words: Words): boolean {
    return this.#places[this.#placeOf(words)] !== 0;
  }

  add(words: Words): void {
    this.#places.set(words, this.#placeOf(words));
    this.#size++;
  }

  copyTo(other: ExactSet | BloomSet): void {
    const words = new Int32Array(WORDS);
    for (let place = 0; place < this.#places.length; place += WORDS) {
      for (let word = 0; word < WORDS; word++) words[word] = this.#places[place + word]!;
      if (words[0] !== 0) other.add(words);
    }
  }

  #placeOf(words: Words): number {
    const places = this.#places;
    const mask = places.length - WORDS;
    for (let place = words[1]! & mask; ; place = (place + WORDS) & mask) {
      if (places[place] === 0) return place;
      let word = 0;
      while (word < WORDS && places[place + word] === words[word]) word++;
      if (word === WORDS) return place;
    }
  }
}

export class BloomSet {
  readonly #bitmap: Uint8Array;
  readonly #hashes: number;

  constructor(bytes: number, hashes: number) {
    this.#bitmap = new Uint8Array(bytes);
    this.#hashes = hashes;
  }

  get bytes(): number {
    return this.#bitmap.length;
  }

  has(words: Words): boolean {
    return this.#visit(words, false);
  }

  add(words: Words): void {
    this.#visit(words, true);
  }

  /**
   * The bits are drawn from a generator (sfc32) that the digest seeds. The usual `h1 + i × h2` has so few outcomes in
   * a small bitmap that it would miss a low error rate by far.
   */
  #visit(words: Words, isAdding: boolean): boolean {
    const bitmap = this.#bitmap;
    let a = words[0]!;
    let b = words[1]!;
    let c = words[2]!;
    for (let round = 0; round < this.#hashes; round++) {
      const draw = (a + b + words[3]! + round) | 0;
      a = b ^ (b >>> 9);
      b = (c + (c << 3)) | 0;
      c = (((c << 21) | (c >>> 11)) + draw) | 0;
      const byte = Math.floor(((draw >>> 3) / 2 ** 29) * bitmap.length);
      const bit = 1 << (draw & 7);
      if (isAdding) bitmap[byte]! |= bit;
      else if ((bitmap[byte]! & bit) === 0) return false;
    }
    return true;
  }
}
