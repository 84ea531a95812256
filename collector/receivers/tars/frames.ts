import { ByteWriter } from '../../wire/byte-writer.ts';
import { bytesOf } from '../../wire/bytes.ts';
import { malformed, tooLarge } from '../../wire/request-error.ts';
import type { Claim, InflightBudget } from '../inflight.ts';
import { LENGTH_BYTES } from './encoding.ts';

/** The protocol's own limit. It also tells another protocol's first bytes from a length. */
const MAX_FRAME_BYTES = 10 * 1024 * 1024;
/** Less than a connection costs anyway. Thousands of reporters may call at once, and none of them retries. */
const FREE_BYTES = 8 * 1024;
const NO_BYTES = Buffer.alloc(0);

/** Cuts a connection's bytes into frames, and keeps what is not taken yet within the in-flight budget. */
export class Frames {
  readonly #inflight: InflightBudget;
  #unread: Buffer = NO_BYTES;
  /** Set while it holds exactly what is unread. */
  #joined: ByteWriter | undefined;
  #claim: Claim | undefined;
  #claimedBytes = 0;

  constructor(inflight: InflightBudget) {
    this.#inflight = inflight;
  }

  get unreadBytes(): number {
    return this.#unread.length;
  }

  push(chunk: Buffer): void {
    if (this.#unread.length === 0) this.#unread = chunk;
    else this.#join(chunk);
  }

  /** Throws a `RequestError` if the next frame can never be taken; `release` then gives its start. */
  hasWhole(): boolean {
    return this.#unread.length >= this.#nextLength();
  }

  /** Call only after `hasWhole`. */
  take(): Buffer {
    const frame = this.#unread.subarray(0, this.#unread.readUInt32BE());
    this.#unread = this.#unread.subarray(frame.length);
    this.#joined = undefined;
    return frame;
  }

  /** Call before what is unread is left to wait. Throws as `hasWhole` does, and also if there is no room. */
  hold(owner: string): void {
    const { length, buffer } = this.#unread;
    if (length === 0) return void this.release();
    // A short rest must not keep a long buffer alive.
    if (buffer.byteLength > 2 * length + FREE_BYTES) this.#join(NO_BYTES);
    if (length <= FREE_BYTES && this.hasWhole()) return this.#unclaim();

    const claim = (this.#claim ??= this.#inflight.claim(owner));
    if (length > this.#claimedBytes) {
      // Only the next frame asks for room, since several together may be more than one body may.
      const nextBytes = Math.min(length, this.#nextLength());
      const grantedBytes = Math.min(this.#claimedBytes, nextBytes);
      claim.resize(grantedBytes);
      claim.take(nextBytes - grantedBytes);
    }
    claim.resize((this.#claimedBytes = length));
  }

  /** Gives up what is unread, and returns it. */
  release(): Buffer {
    const unread = this.#unread;
    this.#unread = NO_BYTES;
    this.#joined = undefined;
    this.#unclaim();
    return unread;
  }

  #unclaim(): void {
    this.#claim?.release();
    this.#claim = undefined;
    this.#claimedBytes = 0;
  }

  #nextLength(): number {
    if (this.#unread.length < LENGTH_BYTES) return Infinity;
    const length = this.#unread.readUInt32BE();
    if (length < LENGTH_BYTES) throw malformed(`not valid Tars: a frame has the length ${length}`);
    if (length > MAX_FRAME_BYTES) throw tooLarge(`a Tars frame is over ${MAX_FRAME_BYTES} bytes, or this is not Tars`);
    this.#inflight.checkSize(length);
    return length;
  }

  #join(chunk: Buffer): void {
    const parts = this.#joined === undefined ? [this.#unread, chunk] : [chunk];
    const joined = (this.#joined ??= new ByteWriter());
    for (const part of parts) joined.append(bytesOf(part), 0, part.length);
    this.#unread = joined.written;
  }
}
