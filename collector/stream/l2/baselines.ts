import { slotOf } from '../rules/hash-map.ts';
import { PointAt, pointsOf, type Points } from '../shuffle/message.ts';

/** A page takes no new point once it holds this many doubles. */
const PAGE_BITS = 13;
const PAGE_FLOATS = 1 << PAGE_BITS;
const GONE = 0;
const EPOCH_MS = Date.UTC(2020, 0);

/** Counted from 2020, so that it fits a signed word. It is never `GONE`. */
export const secondOf = (timeMs: number): number => Math.max(1, Math.floor((timeMs - EPOCH_MS) / 1000));

/** Points as a message has them, but that the first word is the second in which each was last seen, or `GONE`. */
export class Page implements Points {
  floats: Float64Array;
  words: Int32Array;
  length: number;
  isChanged = false;

  constructor(bytes = new Uint8Array(0)) {
    ({ floats: this.floats, words: this.words } = pointsOf(bytes));
    this.length = this.floats.length;
  }

  get bytes(): Buffer {
    return Buffer.from(this.floats.buffer, this.floats.byteOffset, 8 * this.length);
  }

  reserve(size: number): number {
    if (this.length + size > this.floats.length) {
      const words = new Int32Array(2 * (size + Math.min(2 * this.length, PAGE_FLOATS)));
      words.set(this.words.subarray(0, 2 * this.length));
      this.words = words;
      this.floats = new Float64Array(words.buffer);
    }
    this.length += size;
    return this.length - size;
  }
}

const NO_PAGE = new Page();

export const widthAt = ({ words }: Points, at: number): number => words[2 * (at + PointAt.Head) + 1]!;

/**
 * The last point of each input series in one shard of a rule, at about 60 bytes for a counter. Pages are stored as
 * they are, and each stands alone, so one that has not been written for the series' lifetime can simply be deleted.
 */
export class Baselines {
  /** By page number; there may be holes. */
  pages: (Page | undefined)[] = [];
  size = 0;
  /** Where `find` or `put` left off. */
  page = NO_PAGE;
  at = 0;
  /** Open addressing. Each is a page number and an offset in it, plus one. */
  #slots = new Int32Array(8);

  load(number: number, bytes: Uint8Array): void {
    const page = (this.pages[number] = new Page(Uint8Array.from(bytes)));
    for (let at = 0; at < page.length; at += PointAt.Values + widthAt(page, at)) {
      if (page.words[2 * at] !== GONE) this.#index(number, at);
    }
  }

  /** Looks for the series of the point at `at`. */
  find(points: Points, at: number): boolean {
    return this.#isNext(points, at) || this.#slots[this.#probe(points, at)] !== 0;
  }

  /** A sender repeats its series in one order, in which they were also stored, so the index is seldom needed. */
  #isNext({ words }: Points, at: number): boolean {
    const { page } = this;
    if (page.length === 0) return false;
    const next = this.at + PointAt.Values + widthAt(page, this.at);
    const isSame =
      next < page.length &&
      page.words[2 * (next + PointAt.Key)] === words[2 * (at + PointAt.Key)] &&
      page.words[2 * (next + PointAt.Key) + 1] === words[2 * (at + PointAt.Key) + 1] &&
      page.words[2 * next] !== GONE;
    if (isSame) this.at = next;
    return isSame;
  }

  /** The second in which the point that was found had arrived. */
  get seenSecond(): number {
    return this.page.words[2 * this.at]!;
  }

  /** Makes the point at `at` its series' last. Call `find` first, and pass on what it said. */
  put(points: Points, at: number, wasFound: boolean, second: number): void {
    const width = widthAt(points, at);
    const isInPlace = wasFound && widthAt(this.page, this.at) === width;
    if (wasFound && !isInPlace) this.touch(GONE);
    if (!isInPlace) this.#append(PointAt.Values + width);
    const { words } = this.page;
    const from = points.words;
    for (let word = 1; word < 2 * (PointAt.Values + width); word++) words[2 * this.at + word] = from[2 * at + word]!;
    this.touch(second);
    if (!isInPlace) this.#index(this.pages.length - 1, this.at);
  }

  /** Marks the point that was found as changed. */
  touch(second: number): void {
    this.page.words[2 * this.at] = second;
    this.page.isChanged = true;
  }

  /** A table without the series last seen before `second`, or nothing if it would be no smaller. */
  compacted(second: number): Baselines | undefined {
    let isSmaller = false;
    this.#forEach((page, at) => (isSmaller ||= page.words[2 * at]! < second));
    if (!isSmaller) return undefined;
    const kept = new Baselines();
    this.#forEach((page, at) => page.words[2 * at]! >= second && kept.put(page, at, false, page.words[2 * at]!));
    return kept;
  }

  #forEach(visit: (page: Page, at: number) => unknown): void {
    for (const page of this.pages) {
      for (let at = 0; page !== undefined && at < page.length; at += PointAt.Values + widthAt(page, at))
        visit(page, at);
    }
  }

  #append(size: number): void {
    let page = this.pages.at(-1);
    if (page === undefined || page.length >= PAGE_FLOATS) this.pages.push((page = new Page()));
    this.page = page;
    this.at = page.reserve(size);
  }

  #probe({ words }: Points, at: number): number {
    const low = words[2 * (at + PointAt.Key)]!;
    const high = words[2 * (at + PointAt.Key) + 1]!;
    const slots = this.#slots;
    const mask = slots.length - 1;
    for (let slot = slotOf(low, high) & mask; ; slot = (slot + 1) & mask) {
      const address = slots[slot]! - 1;
      if (address < 0) return slot;
      const page = this.pages[address >> PAGE_BITS]!;
      const offset = address & (PAGE_FLOATS - 1);
      if (page.words[2 * (offset + PointAt.Key)] === low && page.words[2 * (offset + PointAt.Key) + 1] === high) {
        this.page = page;
        this.at = offset;
        return slot;
      }
    }
  }

  #index(number: number, at: number): void {
    if (2 * this.size >= this.#slots.length) this.#grow();
    const page = this.pages[number]!;
    const slot = this.#probe(page, at);
    if (this.#slots[slot] === 0) this.size++;
    this.#slots[slot] = (number << PAGE_BITS) + at + 1;
    this.page = page;
    this.at = at;
  }

  #grow(): void {
    const old = this.#slots;
    this.#slots = new Int32Array(2 * old.length);
    for (const entry of old) {
      if (entry !== 0)
        this.#slots[this.#probe(this.pages[(entry - 1) >> PAGE_BITS]!, (entry - 1) & (PAGE_FLOATS - 1))] = entry;
    }
  }
}
