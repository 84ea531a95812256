import { ByteWriter, RETAINED_BYTES } from '../wire/byte-writer.ts';
import { bytesOf, release, type Bytes } from '../wire/bytes.ts';
import { FLOAT_COLUMNS, ID_COLUMNS, type FloatColumnName, type IdColumnName } from './batch.ts';

const INITIAL_ITEMS = 256;

const rawOf = ({ buffer }: Uint32Array): Bytes => bytesOf(Buffer.from(buffer));

// Two classes with no common parent: `push` stays fast only while it sees one kind of array.

export class IdColumn {
  items = new Uint32Array(INITIAL_ITEMS);
  raw = rawOf(this.items);
  length = 0;

  /** Returns the new item's index. */
  push(item: number): number {
    if (this.length === this.items.length) this.ensure(1);
    this.items[this.length] = item;
    return this.length++;
  }

  /** Sets an item past the end. Those that are passed over hold anything. */
  put(index: number, item: number): void {
    if (index >= this.items.length) this.ensure(index + 1 - this.length);
    this.items[index] = item;
    this.length = index + 1;
  }

  ensure(more: number): void {
    if (this.length + more <= this.items.length) return;
    const grown = new Uint32Array(2 * (this.length + more));
    grown.set(this.items);
    this.items = grown;
    this.raw = rawOf(this.items);
  }

  get byteLength(): number {
    return this.length * 4;
  }

  clear(): void {
    this.length = 0;
    if (this.items.byteLength <= RETAINED_BYTES) return;
    release(new Uint8Array(this.items.buffer));
    this.items = new Uint32Array(INITIAL_ITEMS);
    this.raw = rawOf(this.items);
  }
}

export class FloatColumn {
  items = new Float64Array(INITIAL_ITEMS);
  #bits = new Uint32Array(this.items.buffer);
  raw = rawOf(this.#bits);
  length = 0;

  push(item: number): void {
    if (this.length === this.items.length) this.#resize(2 * this.length);
    this.items[this.length++] = item;
  }

  /** For values that may be a NaN whose bits matter. */
  pushBits(low: number, high: number): void {
    if (this.length === this.items.length) this.#resize(2 * this.length);
    this.#bits[2 * this.length] = low;
    this.#bits[2 * this.length++ + 1] = high;
  }

  #resize(capacity: number): void {
    const bits = new Uint32Array(2 * capacity);
    bits.set(this.#bits.subarray(0, 2 * this.length));
    this.#bits = bits;
    this.items = new Float64Array(bits.buffer);
    this.raw = rawOf(bits);
  }

  get byteLength(): number {
    return this.length * 8;
  }

  clear(): void {
    this.length = 0;
    const { items } = this;
    if (items.byteLength <= RETAINED_BYTES) return;
    this.#resize(INITIAL_ITEMS);
    release(new Uint8Array(items.buffer));
  }
}

/** A Batch while it is being built. `all` lists the columns in their stored order. */
export type Columns = Readonly<Record<FloatColumnName, FloatColumn> & Record<IdColumnName, IdColumn>> & {
  readonly text: ByteWriter;
  readonly all: readonly (FloatColumn | IdColumn)[];
};

export function createColumns(): Columns {
  const floats = Object.fromEntries(FLOAT_COLUMNS.map((name) => [name, new FloatColumn()]));
  const ids = Object.fromEntries(ID_COLUMNS.map((name) => [name, new IdColumn()]));
  return {
    ...(floats as Record<FloatColumnName, FloatColumn>),
    ...(ids as Record<IdColumnName, IdColumn>),
    text: new ByteWriter(),
    all: [...Object.values(floats), ...Object.values(ids)],
  };
}
