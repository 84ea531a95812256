import { RETAINED_BYTES } from '../wire/byte-writer.ts';
import { bytesOf, copyBytes, release, type Bytes } from '../wire/bytes.ts';

const INITIAL_ITEMS = 256;
/** No power of two, or a row's items would all compete for one place in the processor's cache. */
const INITIAL_ROWS = 250;

const rawOf = ({ buffer }: Uint32Array | Int32Array): Bytes => bytesOf(Buffer.from(buffer));

/** Growing columns of one length. The kinds have no common parent, since a method is fast only on one kind of array. */
export interface ColumnGroup {
  readonly width: number;
  readonly length: number;
  readonly byteLength: number;
  /** Copies the columns, end to end. */
  copyTo(target: Bytes, at: number): void;
  /** Also gives back the memory that one large request took. */
  clear(): void;
}

export class IdColumn implements ColumnGroup {
  readonly width = 1;
  items = new Uint32Array(INITIAL_ITEMS);
  #raw = rawOf(this.items);
  length = 0;
  /** Quicker to read than the array's length. */
  #capacity = INITIAL_ITEMS;

  /** Returns the new item's index. */
  push(item: number): number {
    const index = this.length;
    if (index === this.#capacity) this.ensure(1);
    this.items[index] = item;
    this.length = index + 1;
    return index;
  }

  /** Sets an item past the end. Those that are passed over hold anything. */
  put(index: number, item: number): void {
    if (index >= this.#capacity) this.ensure(index + 1 - this.length);
    this.items[index] = item;
    this.length = index + 1;
  }

  ensure(more: number): void {
    if (this.length + more > this.#capacity) this.#resize(2 * (this.length + more));
  }

  #resize(capacity: number): void {
    const resized = new Uint32Array((this.#capacity = capacity));
    resized.set(this.items.subarray(0, capacity));
    this.items = resized;
    this.#raw = rawOf(resized);
  }

  get byteLength(): number {
    return this.length * 4;
  }

  copyTo(target: Bytes, at: number): void {
    copyBytes(this.#raw, 0, this.byteLength, target, at);
  }

  clear(): void {
    this.length = 0;
    if (4 * this.#capacity <= RETAINED_BYTES) return;
    const { buffer } = this.items;
    this.#resize(INITIAL_ITEMS);
    release(new Uint8Array(buffer));
  }
}

/** Columns of one length in one array, so that a row costs one check for room and not one for each item. */
export class IdTable implements ColumnGroup {
  readonly width: number;
  /** How far apart the columns lie. */
  #capacity = INITIAL_ROWS;
  #cells: Int32Array;
  #raw: Bytes;
  length = 0;

  constructor(width: number) {
    this.width = width;
    this.#cells = new Int32Array(width * INITIAL_ROWS);
    this.#raw = rawOf(this.#cells);
  }

  /** Returns the new row, which holds anything until it is set. */
  addRow(): number {
    return this.reach(this.length);
  }

  /** Makes this the last row. Those that are passed over hold anything. */
  reach(row: number): number {
    if (row >= this.#capacity) this.#resize(2 * row);
    this.length = row + 1;
    return row;
  }

  get(row: number, column: number): number {
    return this.#cells[(Math.imul(column, this.#capacity) + row) | 0]!;
  }

  set(row: number, column: number, item: number): void {
    this.#cells[(Math.imul(column, this.#capacity) + row) | 0] = item;
  }

  /** Valid until a row is added. */
  column(column: number): Int32Array {
    return this.#cells.subarray(column * this.#capacity, column * this.#capacity + this.length);
  }

  #resize(capacity: number): void {
    const resized = new Int32Array(this.width * capacity);
    for (let column = 0; column < this.width; column++) resized.set(this.column(column), column * capacity);
    release(this.#raw.bytes);
    this.#cells = resized;
    this.#raw = rawOf(resized);
    this.#capacity = capacity;
  }

  get byteLength(): number {
    return this.width * this.length * 4;
  }

  copyTo(target: Bytes, at: number): void {
    const bytes = 4 * this.length;
    for (let column = 0; column < this.width; column++) {
      const start = 4 * column * this.#capacity;
      copyBytes(this.#raw, start, start + bytes, target, at + column * bytes);
    }
  }

  clear(): void {
    this.length = 0;
    if (4 * this.width * this.#capacity > RETAINED_BYTES) this.#resize(INITIAL_ROWS);
  }
}

export class FloatColumn implements ColumnGroup {
  readonly width = 1;
  items = new Float64Array(INITIAL_ITEMS);
  #capacity = INITIAL_ITEMS;
  #bits = new Uint32Array(this.items.buffer);
  #raw = rawOf(this.#bits);
  length = 0;

  push(item: number): void {
    if (this.length === this.#capacity) this.#resize(2 * this.length);
    this.items[this.length++] = item;
  }

  /** For values that may be a NaN whose bits matter. */
  pushBits(low: number, high: number): void {
    if (this.length === this.#capacity) this.#resize(2 * this.length);
    this.#bits[2 * this.length] = low;
    this.#bits[2 * this.length++ + 1] = high;
  }

  #resize(capacity: number): void {
    const bits = new Uint32Array(2 * capacity);
    bits.set(this.#bits.subarray(0, 2 * this.length));
    this.#bits = bits;
    this.#capacity = capacity;
    this.items = new Float64Array(bits.buffer);
    this.#raw = rawOf(bits);
  }

  get byteLength(): number {
    return this.length * 8;
  }

  copyTo(target: Bytes, at: number): void {
    copyBytes(this.#raw, 0, this.byteLength, target, at);
  }

  clear(): void {
    this.length = 0;
    const { items } = this;
    if (items.byteLength <= RETAINED_BYTES) return;
    this.#resize(INITIAL_ITEMS);
    release(new Uint8Array(items.buffer));
  }
}
