import { copyBytes, release, viewOf, type Bytes } from './bytes.ts';

const INITIAL_BYTES = 4096;
/** A reused buffer that one large request grew past this is given back. */
export const RETAINED_BYTES = 2 * 1024 * 1024;

/** A growing, reusable buffer. Growing replaces `bytes` and `view`, so read them after `reserve`. */
export class ByteWriter implements Bytes {
  bytes: Buffer = Buffer.allocUnsafeSlow(INITIAL_BYTES);
  view: DataView = viewOf(this.bytes);
  length = 0;
  /** Quicker to read than the buffer's length. */
  #capacity = INITIAL_BYTES;

  clear(): this {
    this.length = 0;
    if (this.#capacity > RETAINED_BYTES) this.#resize(INITIAL_BYTES);
    return this;
  }

  /** Like `clear`, but a large buffer's memory goes back now, which empties every view of it. */
  discard(): void {
    const { bytes } = this;
    if (this.clear().bytes !== bytes) release(bytes);
  }

  /** Makes room for `size` more bytes without counting them as written. */
  ensure(size: number): void {
    if (this.length + size > this.#capacity) this.#resize(Math.max(this.length + size, this.#capacity * 2));
  }

  /** Counts `size` more bytes as written and returns where they start, for the caller to fill. */
  reserve(size: number): number {
    this.ensure(size);
    this.length += size;
    return this.length - size;
  }

  #resize(capacity: number): void {
    const resized = Buffer.allocUnsafeSlow(capacity);
    this.bytes.copy(resized, 0, 0, this.length);
    this.bytes = resized;
    this.view = viewOf(resized);
    this.#capacity = capacity;
  }

  byte(value: number): void {
    const at = this.reserve(1);
    this.bytes[at] = value;
  }

  append(source: Bytes, start: number, end: number): void {
    copyBytes(source, start, end, this, this.reserve(end - start));
  }

  text(text: string): void {
    this.ensure(text.length * 3);
    const { bytes, length } = this;
    // Short ASCII is the common case, and the call into native code costs more than this loop.
    if (text.length <= 64) {
      let seen = 0;
      for (let i = 0; i < text.length; i++) seen |= bytes[length + i] = text.charCodeAt(i);
      if (seen < 0x80) {
        this.length += text.length;
        return;
      }
    }
    this.length += bytes.write(text, length);
  }

  /** What has been written, valid until the next write. */
  get written(): Buffer {
    return this.bytes.subarray(0, this.length);
  }
}
