import type { Bytes } from '../wire/bytes.ts';
import { MISS, SpanCache } from '../wire/span-cache.ts';

/** A `SpanCache` for values of any type: bytes that repeat in one request are decoded once. */
export class SpanTable<Value> {
  readonly #source: Bytes;
  readonly #decode: (start: number, end: number) => Value;
  readonly #cache = new SpanCache();
  #values: Value[] = [];

  constructor(source: Bytes, decode: (start: number, end: number) => Value) {
    this.#source = source;
    this.#decode = decode;
  }

  /** Call this whenever the bytes change, or what they would decode to. */
  clear(): void {
    this.#cache.clear();
    this.#values = [];
  }

  get(start: number, end: number): Value {
    const known = this.#cache.find(this.#source, start, end);
    if (known !== MISS) return this.#values[known]!;
    const value = this.#decode(start, end);
    this.#cache.store(this.#values.push(value) - 1);
    return value;
  }
}
