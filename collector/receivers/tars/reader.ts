import { viewOf, type Bytes } from '../../wire/bytes.ts';
import { malformed, tooLarge, type RequestError } from '../../wire/request-error.ts';
import { SpanTable } from '../span-table.ts';
import { Type, WIDE_TAG } from './encoding.ts';

const ABSENT = -1;
const PAST_EVERY_TAG = 256;

/**
 * Reads Tars fields in place. Ask for a struct's fields in the order of their tags; those between are skipped.
 * A field that is asked for with no fallback must be there. Nothing is allocated by a length that a sender claims.
 */
export class TarsReader implements Bytes {
  bytes: Buffer = Buffer.alloc(0);
  view: DataView = viewOf(this.bytes);
  pos = 0;
  #end = 0;
  #maxDepth = 0;
  /** Of the head that was read last. */
  #tag = 0;
  readonly #strings = new SpanTable(this, (start, end) => this.bytes.toString('utf8', start, end));

  open(bytes: Buffer, maxDepth: number): this {
    this.bytes = bytes;
    this.view = viewOf(bytes);
    this.pos = 0;
    this.#end = bytes.length;
    this.#maxDepth = maxDepth;
    this.#strings.clear();
    return this;
  }

  has(tag: number): boolean {
    const start = this.pos;
    const isThere = this.#find(tag, 0) !== ABSENT;
    this.pos = start;
    return isThere;
  }

  /** Exact up to 2^53. */
  int(tag: number, fallback?: number): number {
    const type = this.#find(tag, 0);
    if (type === Type.Zero) return 0;
    if (type === Type.Int8) return this.view.getInt8(this.#take(1));
    if (type === Type.Int16) return this.view.getInt16(this.#take(2));
    if (type === Type.Int32) return this.view.getInt32(this.#take(4));
    if (type === Type.Int64) return Number(this.view.getBigInt64(this.#take(8)));
    if (type === ABSENT && fallback !== undefined) return fallback;
    throw this.#unexpected(tag, type, 'an integer');
  }

  /** Steps over a string and returns where it starts; `pos` is then where it ends. */
  span(tag: number): number {
    return this.#stringStart(tag, this.#find(tag, 0));
  }

  /** A string that repeats is decoded once. */
  string(tag: number, fallback?: string): string {
    const type = this.#find(tag, 0);
    if (type === ABSENT && fallback !== undefined) return fallback;
    return this.#strings.get(this.#stringStart(tag, type), this.pos);
  }

  buffer(tag: number): Buffer {
    const type = this.#find(tag, 0);
    if (type === Type.Bytes) return this.bytes.subarray(this.#bytesStart(), this.pos);
    if (type !== Type.List) throw this.#unexpected(tag, type, 'bytes');
    return Buffer.allocUnsafe(this.#count()).map(() => this.int(0)) as Buffer;
  }

  /** Returns the number of entries, each a key with tag 0 and a value with tag 1. */
  enterMap(tag: number): number {
    this.#expect(tag, Type.Map, 'a map');
    return this.#count();
  }

  /** Returns the number of items, each with tag 0. */
  enterList(tag: number): number {
    this.#expect(tag, Type.List, 'a list');
    return this.#count();
  }

  enterStruct(tag: number): void {
    this.#expect(tag, Type.StructBegin, 'a struct');
  }

  leaveStruct(depth = 0): void {
    this.#find(PAST_EVERY_TAG, depth);
    this.#take(1);
  }

  /** Moves past the head of a field and returns its type, or stops before a later field or the struct's end. */
  #find(tag: number, depth: number): number {
    while (this.pos < this.#end) {
      const start = this.pos;
      const type = this.#head();
      if (type === Type.StructEnd || this.#tag > tag) {
        this.pos = start;
        break;
      }
      if (this.#tag === tag) return type;
      this.#skip(type, depth);
    }
    return ABSENT;
  }

  #head(): number {
    const first = this.bytes[this.#take(1)]!;
    this.#tag = first >> 4 === WIDE_TAG ? this.bytes[this.#take(1)]! : first >> 4;
    return first & 15;
  }

  #expect(tag: number, wanted: number, name: string): void {
    const type = this.#find(tag, 0);
    if (type !== wanted) throw this.#unexpected(tag, type, name);
  }

  #take(size: number): number {
    if (size > this.#end - this.pos) throw this.#broken('a field is cut short');
    this.pos += size;
    return this.pos - size;
  }

  #count(): number {
    // Looking further for the count would skip fields, and their counts, without limit.
    if (this.bytes[this.pos]! >> 4 !== 0) throw this.#broken('a count is missing');
    const count = this.int(0);
    if (count < 0 || count > this.#end - this.pos) throw this.#broken('a count is more than the frame can hold');
    return count;
  }

  #stringStart(tag: number, type: number): number {
    if (type === Type.ShortString) return this.#take(this.bytes[this.#take(1)]!);
    if (type === Type.LongString) return this.#take(this.view.getUint32(this.#take(4)));
    throw this.#unexpected(tag, type, 'a string');
  }

  #bytesStart(): number {
    if (this.#head() !== Type.Int8) throw this.#broken('a run of bytes has another item type');
    return this.#take(this.#count());
  }

  #skip(type: number, depth: number): void {
    if (type <= Type.Int64) this.#take(1 << type);
    else if (type === Type.Float) this.#take(4);
    else if (type === Type.Double) this.#take(8);
    else if (type <= Type.LongString) this.#stringStart(0, type);
    else if (type <= Type.StructBegin) this.#skipContainer(type, depth + 1);
    else if (type === Type.Bytes) this.#bytesStart();
    else if (type !== Type.Zero) throw this.#broken(`a field has the unexpected type ${type}`);
  }

  #skipContainer(type: number, depth: number): void {
    if (depth > this.#maxDepth) throw tooLarge(`a field is nested over ${this.#maxDepth} deep (limits.max_nesting)`);
    if (type === Type.StructBegin) return this.leaveStruct(depth);
    for (let left = this.#count() * (type === Type.Map ? 2 : 1); left > 0; left--) this.#skip(this.#head(), depth);
  }

  #unexpected(tag: number, type: number, wanted: string): RequestError {
    return this.#broken(type === ABSENT ? `field ${tag}, ${wanted}, is missing` : `field ${tag} is not ${wanted}`);
  }

  #broken(problem: string): RequestError {
    return malformed(`not valid Tars: ${problem}, near byte ${this.pos}`);
  }
}
