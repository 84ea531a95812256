// A slot is four words, so a cache line holds four slots.
const TAG = 0;
const VERSION_LOW = 1;
const VERSION_HIGH = 2;
const STAMP = 3;
const SLOT_WORDS = 4;
const PROBE_WORDS = 16 * SLOT_WORDS;

export const NO_SLOT = -1;

// A stamp is an epoch plus these flags. It is 0 only in a slot that has never been used.
/** Listeners have this version, but it is no longer on its way to the outlet. */
export const UNSENT = 1;
/** This version replaces one that the outlet has, so the key is not a new one. */
export const REVISED = 2;
/** This version waits for the outlet, or is in flight. */
export const QUEUED = 16;
/** Other versions have been seen, and a `Contest` is following them. */
export const CONTESTED = 32;
/** The bits that a table with no use for `UNSENT` and `REVISED` may fill with a number. */
export const CODE_BITS = 15;

const PINNED = QUEUED | CONTESTED;
const EPOCH_STEP = 64;
const EPOCH_BITS = 2 ** 30 - EPOCH_STEP;

/**
 * A fixed-size hash table from a key's hash to a version's hash and a stamp. Its owners compare the stamp's epoch with
 * their own, so taking a new epoch makes them look at all of their keys again without touching the table.
 */
export class FingerprintTable {
  readonly #words: Int32Array;
  readonly #indexMask: number;
  #epoch = 0;
  /** Keeps the compiler from dropping the reads of `prefetch`. */
  prefetched = 0;

  /** `slots` is a power of two. */
  constructor(slots: number) {
    this.#words = new Int32Array(slots * SLOT_WORDS + PROBE_WORDS);
    this.#indexMask = slots - 1;
  }

  newEpoch(): number {
    this.#epoch = (this.#epoch + EPOCH_STEP) & EPOCH_BITS || EPOCH_STEP;
    return this.#epoch;
  }

  /** Reads the home slots of keys whose low words are four apart. No read waits for another, so their misses overlap. */
  prefetch(keys: Int32Array, count: number): void {
    let read = 0;
    for (let key = 0; key < count; key++) read ^= this.#words[(keys[4 * key]! & this.#indexMask) * SLOT_WORDS]!;
    this.prefetched = read;
  }

  find(keyLow: number, keyHigh: number): number {
    const words = this.#words;
    const home = (keyLow & this.#indexMask) * SLOT_WORDS;
    for (let slot = home; slot < home + PROBE_WORDS && words[slot + STAMP] !== 0; slot += SLOT_WORDS) {
      if (words[slot + TAG] === keyHigh) return slot;
    }
    return NO_SLOT;
  }

  /**
   * The key's slot, or else a free one, or else the one nearby that was stamped longest ago. Queued and contested
   * slots are never taken, so their numbers can stand for their keys. The caller must `write` a slot that it is given.
   */
  claim(keyLow: number, keyHigh: number): number {
    const words = this.#words;
    const home = (keyLow & this.#indexMask) * SLOT_WORDS;
    let chosen = NO_SLOT;
    let chosenAge = -1;
    for (let slot = home; slot < home + PROBE_WORDS; slot += SLOT_WORDS) {
      const stamp = words[slot + STAMP]!;
      if (stamp !== 0 && words[slot + TAG] === keyHigh) return slot;
      if (stamp === 0) {
        chosen = slot;
        break;
      }
      const age = (this.#epoch - (stamp & EPOCH_BITS)) & EPOCH_BITS;
      if ((stamp & PINNED) === 0 && age > chosenAge) {
        chosen = slot;
        chosenAge = age;
      }
    }
    if (chosen !== NO_SLOT) {
      words[chosen + TAG] = keyHigh;
      words[chosen + STAMP] = 0;
    }
    return chosen;
  }

  /** Sets a slot's version and epoch, and keeps its flags. */
  write(slot: number, versionLow: number, versionHigh: number, epoch: number): void {
    this.#words[slot + VERSION_LOW] = versionLow;
    this.#words[slot + VERSION_HIGH] = versionHigh;
    this.#words[slot + STAMP] = epoch | (this.stamp(slot) & ~EPOCH_BITS);
  }

  holds(slot: number, versionLow: number, versionHigh: number): boolean {
    return this.#words[slot + VERSION_LOW] === versionLow && this.#words[slot + VERSION_HIGH] === versionHigh;
  }

  stamp(slot: number): number {
    return this.#words[slot + STAMP]!;
  }

  epoch(slot: number): number {
    return this.stamp(slot) & EPOCH_BITS;
  }

  /** Whether the slot has any of `flags`. */
  has(slot: number, flags: number): boolean {
    return (this.stamp(slot) & flags) !== 0;
  }

  mark(slot: number, flags: number): void {
    this.#words[slot + STAMP]! |= flags;
  }

  unmark(slot: number, flags: number): void {
    this.#words[slot + STAMP]! &= ~flags;
  }
}
