import { viewOf, type Bytes } from './bytes.ts';
import { malformed, type RequestError } from './request-error.ts';

export const Char = {
  Quote: 0x22,
  Comma: 0x2c,
  Colon: 0x3a,
  OpenArray: 0x5b,
  CloseArray: 0x5d,
  OpenObject: 0x7b,
  CloseObject: 0x7d,
} as const;
const BACKSLASH = 0x5c;
const END = -1;

const IS_IN_WORD = Uint8Array.from({ length: 256 }, (_, byte) => Number(/[\w.+-]/.test(String.fromCharCode(byte))));
const WORD = /^(?:true|false|null|NaN|-?Infinity|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)$/;
const BYTE_ORDER_MARK = 0xefbbbf;

/**
 * Steps through JSON in place. `JSON.parse` will not do for telemetry: it rounds 64-bit integers, and the objects
 * that it builds can take fifty times the memory of their text.
 */
export class JsonReader implements Bytes {
  bytes: Buffer = Buffer.alloc(0);
  view: DataView = viewOf(this.bytes);
  #pos = 0;
  /** The last string, without its quotes, or bare word. */
  start = 0;
  end = 0;
  isQuoted = false;
  hasEscapes = false;

  open(bytes: Buffer): this {
    this.bytes = bytes;
    this.view = viewOf(bytes);
    this.#pos = bytes.length >= 3 && bytes.readUIntBE(0, 3) === BYTE_ORDER_MARK ? 3 : 0;
    return this;
  }

  /** The next byte that is not white space, or -1 at the end. */
  peek(): number {
    const bytes = this.bytes;
    for (; this.#pos < bytes.length; this.#pos++) {
      const byte = bytes[this.#pos]!;
      if (byte > 0x20 || (byte !== 0x20 && byte !== 0x0a && byte !== 0x0d && byte !== 0x09)) return byte;
    }
    return END;
  }

  take(char: number): boolean {
    if (this.peek() !== char) return false;
    this.#pos++;
    return true;
  }

  expect(char: number): void {
    if (!this.take(char)) throw this.error(`expected '${String.fromCharCode(char)}'`);
  }

  expectEnd(): void {
    if (this.peek() !== END) throw this.error('expected the end of the body');
  }

  /** After an array's or object's item: whether another follows before the bracket `close`. */
  hasMore(close: number): boolean {
    if (this.take(Char.Comma)) return true;
    this.expect(close);
    return false;
  }

  takeNull(): boolean {
    const isNull = this.peek() === 0x6e && this.bytes.toString('latin1', this.#pos, this.#pos + 4) === 'null';
    if (isNull) this.#pos += 4;
    return isNull;
  }

  /** Reads an object's key and the colon after it. */
  key(): void {
    if (this.peek() !== Char.Quote) throw this.error('expected a key in double quotes');
    this.#string();
    this.expect(Char.Colon);
  }

  /** Reads a string or a bare word. The caller judges the word. */
  scalar(): void {
    if (this.peek() === Char.Quote) return this.#string();
    const bytes = this.bytes;
    let at = (this.start = this.#pos);
    while (at < bytes.length && IS_IN_WORD[bytes[at]!] === 1) at++;
    if (at === this.start) throw this.error('expected a string, a number, true or false');
    this.#pos = this.end = at;
    this.isQuoted = this.hasEscapes = false;
  }

  #string(): void {
    const bytes = this.bytes;
    let hasEscapes = false;
    let at = (this.start = this.#pos + 1);
    for (; at < bytes.length; at++) {
      const byte = bytes[at]!;
      if (byte === Char.Quote) break;
      if (byte === BACKSLASH) {
        hasEscapes = true;
        at++;
      }
    }
    if (at >= bytes.length) throw this.error('a string has no closing quote');
    this.end = at;
    this.#pos = at + 1;
    this.isQuoted = true;
    this.hasEscapes = hasEscapes;
  }

  /** The last string or word. */
  text(): string {
    if (!this.hasEscapes) return this.bytes.toString('utf8', this.start, this.end);
    try {
      return JSON.parse(this.bytes.toString('utf8', this.start - 1, this.end + 1)) as string;
    } catch {
      throw this.error('a string has an invalid escape');
    }
  }

  /** Steps over any value that nests no deeper than `levels`. */
  skipValue(levels: number): void {
    const open = this.peek();
    if (open !== Char.OpenArray && open !== Char.OpenObject) {
      this.scalar();
      if (!this.isQuoted && !WORD.test(this.text())) throw this.error('expected a value');
      return;
    }
    if (levels === 0) throw this.tooDeep();
    const close = open === Char.OpenArray ? Char.CloseArray : Char.CloseObject;
    this.#pos++;
    if (this.take(close)) return;
    do {
      if (open === Char.OpenObject) this.key();
      this.skipValue(levels - 1);
    } while (this.hasMore(close));
  }

  tooDeep(): RequestError {
    return this.error('values nest too deeply (limits.max_nesting)');
  }

  error(problem: string): RequestError {
    let line = 1;
    let lineStart = 0;
    for (let at = 0; at < this.#pos; at++) if (this.bytes[at] === 0x0a) [line, lineStart] = [line + 1, at + 1];
    const ending = this.#pos >= this.bytes.length ? ', where the body ends' : '';
    return malformed(`bad JSON at line ${line}, column ${this.#pos - lineStart + 1}${ending}: ${problem}`);
  }
}
