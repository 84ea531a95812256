import { METRIC_NAMES } from '../../batch/naming.ts';
import { commonPrefix, viewOf, type Bytes } from '../../wire/bytes.ts';
import { malformed, quote, type RequestError } from '../../wire/request-error.ts';

const code = (character: string): number => character.charCodeAt(0);
export const Char = {
  Tab: code('\t'),
  LineFeed: code('\n'),
  Return: code('\r'),
  Space: code(' '),
  Quote: code('"'),
  Hash: code('#'),
  Comma: code(','),
  Equals: code('='),
  Backslash: code('\\'),
  Open: code('{'),
  Close: code('}'),
} as const;

/** What a backslash and each of these stand for. */
const ESCAPES = new Map([
  [Char.Backslash, Char.Backslash],
  [Char.Quote, Char.Quote],
  [code('n'), Char.LineFeed],
]);
const isLineBreak = (byte: number): boolean => byte === Char.LineFeed || byte === Char.Return;

/** Whether four bytes hold no line break or backslash. A byte's top bit is set by a borrow only if it was too small. */
function isOrdinary(word: number): boolean {
  const zeroIfBackslash = word ^ 0x5c5c5c5c;
  return ((((word - 0x0e0e0e0e) & ~word) | ((zeroIfBackslash - 0x01010101) & ~zeroIfBackslash)) & 0x80808080) === 0;
}

/** Steps through the tokens of a text push. After the last byte it sees a line break. */
export class TextCursor implements Bytes {
  bytes: Buffer = Buffer.alloc(0);
  view: DataView = viewOf(this.bytes);
  pos = 0;
  // The last token, without its quotes.
  start = 0;
  end = 0;
  /** Set by a token that has a backslash, and cleared only by the caller. */
  hasEscapes = false;
  /** OpenMetrics lets a backslash that begins no escape stand for itself. */
  allowsLoneBackslash = false;

  open(bytes: Buffer): this {
    this.bytes = bytes;
    this.view = viewOf(bytes);
    this.pos = 0;
    return this;
  }

  /** Steps over spaces and tabs, and returns the byte that follows them. */
  peek(): number {
    const { bytes } = this;
    for (let at = this.pos; at < bytes.length; at++) {
      const byte = bytes[at]!;
      if (byte !== Char.Space && byte !== Char.Tab) {
        this.pos = at;
        return byte;
      }
    }
    this.pos = bytes.length;
    return Char.LineFeed;
  }

  /** Steps over the next byte if it is this one. */
  take(byte: number): boolean {
    if (this.peek() !== byte) return false;
    this.pos++;
    return true;
  }

  isAtLineEnd(): boolean {
    return isLineBreak(this.peek());
  }

  /** Reads up to the next blank or line break. */
  word(): void {
    const { bytes } = this;
    this.peek();
    let at = (this.start = this.pos);
    while (at < bytes.length && bytes[at]! > Char.Space) at++;
    this.pos = this.end = at;
  }

  /** Reads a name, bare or in quotes. */
  name(what: string): void {
    if (this.peek() === Char.Quote) return this.quoted(what);
    const { bytes } = this;
    const { kept } = METRIC_NAMES;
    let at = (this.start = this.pos);
    while (at < bytes.length && kept[bytes[at]!] === 1) at++;
    this.pos = this.end = at;
    if (at === this.start) throw this.expected(what);
  }

  /** Steps over the next name if it repeats this earlier, bare one. */
  takeRepeatedName(start: number, end: number): boolean {
    const length = end - start;
    const after = this.pos + length;
    if (after >= this.bytes.length || METRIC_NAMES.kept[this.bytes[after]!] === 1) return false;
    if (commonPrefix(this, start, this.pos, length) !== length) return false;
    this.pos = after;
    return true;
  }

  quoted(what: string): void {
    if (!this.take(Char.Quote)) throw this.expected(`${what} in double quotes`);
    const { bytes } = this;
    for (let at = (this.start = this.pos); at < bytes.length && bytes[at] !== Char.LineFeed; at++) {
      const byte = bytes[at];
      if (byte === Char.Quote) {
        this.end = at;
        this.pos = at + 1;
        return;
      }
      if (byte !== Char.Backslash) continue;
      this.hasEscapes = true;
      if (ESCAPES.has(bytes[at + 1]!)) {
        at++;
      } else if (!this.allowsLoneBackslash) {
        throw malformed(`${what} has a backslash that is not part of \\\\, \\" or \\n; write a backslash as \\\\`);
      }
    }
    throw malformed(`${what} has no closing quote`);
  }

  /** Reads to the end of the line, less the blanks at either end. */
  rest(): void {
    const { bytes, view } = this;
    this.peek();
    let at = (this.start = this.pos);
    while (at + 4 <= bytes.length && isOrdinary(view.getInt32(at, true))) at += 4;
    for (; at < bytes.length; at++) {
      const byte = bytes[at]!;
      if (byte === Char.Backslash) this.hasEscapes = true;
      // Clients escape only the second half of a CRLF inside a help text.
      else if (byte <= Char.Return && isLineBreak(byte) && !this.#isReturnBeforeEscape(at)) break;
    }
    this.pos = at;
    while (at > this.start && bytes[at - 1]! <= Char.Space) at--;
    this.end = at;
  }

  #isReturnBeforeEscape(at: number): boolean {
    return this.bytes[at] === Char.Return && this.bytes[at + 1] === Char.Backslash;
  }

  /** Other backslashes stay as they are. */
  readonly unescape = (start: number, end: number): string => {
    const { bytes } = this;
    const out = Buffer.allocUnsafe(end - start);
    let length = 0;
    for (let at = start; at < end; at++) {
      const escaped = bytes[at] === Char.Backslash && at + 1 < end ? ESCAPES.get(bytes[at + 1]!) : undefined;
      out[length++] = escaped ?? bytes[at]!;
      if (escaped !== undefined) at++;
    }
    return out.toString('utf8', 0, length);
  };

  expected(what: string): RequestError {
    const [found = '\n'] = this.bytes.toString('utf8', this.pos, this.pos + 4);
    if (found === '\n' || found === '\r') return malformed(`expected ${what}, but found the end of the line`);
    const number = `U+${found.codePointAt(0)!.toString(16).toUpperCase().padStart(4, '0')}`;
    return malformed(`expected ${what}, but found ${/[\p{C}\p{Z}]/u.test(found) ? number : quote(found)}`);
  }

  /** Counted only for an error. */
  lineNumberAt(offset: number): number {
    const { bytes } = this;
    let line = 1;
    for (let at = 0; at < offset; at++) {
      if (bytes[at] === Char.LineFeed || (bytes[at] === Char.Return && bytes[at + 1] !== Char.LineFeed)) line++;
    }
    return line;
  }
}
