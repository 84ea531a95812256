import { ByteWriter } from '../../wire/byte-writer.ts';
import { bytesOf } from '../../wire/bytes.ts';
import { malformed, tooLarge } from '../../wire/request-error.ts';
import type { Claim, InflightBudget } from '../inflight.ts';
import { LENGTH_BYTES } from './encoding.ts';

/** The protocol's own limit. It also tells another protocol's first bytes from a length. */
const MAX_FRAME_BYTES = 10 * 1024 * 1024;

/** Cuts a connection's bytes into frames. One that spans chunks is held, within the in-flight budget. */
export class Frames {
  readonly #inflight: InflightBudget;
  readonly #address: string;
  /** The start of the frame that is not whole yet. */
  #held: ByteWriter | undefined;
  #claim: Claim | undefined;
  #takenBytes = 0;

  constructor(inflight: InflightBudget, address: string) {
    this.#address = address;
    this.#inflight = inflight;
  }

  get isMidFrame(): boolean {
    return this.#held !== undefined;
  }

  /** Throws a `RequestError` for a frame that cannot be taken; `release` then gives its start. */
  push(chunk: Buffer, onFrame: (frame: Buffer) => void): void {
    if (this.#held !== undefined) {
      this.#hold(chunk);
      if (this.#held.length < this.#lengthOf(this.#held.written)) return this.#charge();
      chunk = this.release();
    }
    try {
      for (let length; chunk.length >= (length = this.#lengthOf(chunk)); chunk = chunk.subarray(length)) {
        onFrame(chunk.subarray(0, length));
      }
    } finally {
      if (chunk.length > 0) this.#hold(chunk);
    }
    this.#charge();
  }

  /** Gives up the unfinished frame, and returns what had come of it. */
  release(): Buffer {
    const start = this.#held?.written ?? Buffer.alloc(0);
    this.#claim?.release();
    this.#claim = undefined;
    this.#takenBytes = 0;
    this.#held = undefined;
    return start;
  }

  #lengthOf(start: Buffer): number {
    if (start.length < LENGTH_BYTES) return Infinity;
    const length = start.readUInt32BE();
    if (length < LENGTH_BYTES) throw malformed(`not valid Tars: a frame has the length ${length}`);
    if (length > MAX_FRAME_BYTES) throw tooLarge(`a Tars frame is over ${MAX_FRAME_BYTES} bytes, or this is not Tars`);
    this.#inflight.checkSize(length);
    return length;
  }

  #hold(chunk: Buffer): void {
    (this.#held ??= new ByteWriter()).append(bytesOf(chunk), 0, chunk.length);
  }

  #charge(): void {
    if (this.#held === undefined) return;
    (this.#claim ??= this.#inflight.claim(this.#address)).take(this.#held.length - this.#takenBytes);
    this.#takenBytes = this.#held.length;
  }
}
