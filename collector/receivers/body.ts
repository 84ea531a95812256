import type { Readable } from 'node:stream';
import { ByteWriter } from '../wire/byte-writer.ts';
import { release } from '../wire/bytes.ts';
import { RequestError } from '../wire/request-error.ts';
import type { Gateway } from './gateway.ts';
import type { Claim } from './inflight.ts';

/** A chunk costs hundreds of bytes however short it is, so more than this are joined as they come. */
const MAX_LOOSE_CHUNKS = 16;

/** One request's body, which counts against the in-flight budget until its memory is given back, at the answer. */
export class Body {
  readonly #stream: Readable;
  readonly #gateway: Gateway;
  #claim: Claim | undefined;
  #buffer: Buffer | undefined;

  constructor(stream: Readable, gateway: Gateway) {
    this.#stream = stream;
    this.#gateway = gateway;
  }

  /** `unpack` may return its argument, or a part of it. `owner` is as for `InflightBudget.claim`. */
  async read(unpack: (raw: Buffer) => Buffer, owner: string): Promise<Buffer> {
    const { inflight, pacer, limits } = this.#gateway;
    const claim = (this.#claim = inflight.claim(owner));
    const raw = (this.#buffer = await collect(this.#stream, claim, limits().body_timeout));
    const { promise, resolve, reject } = Promise.withResolvers<Buffer>();
    pacer.run(owner, () => {
      try {
        const unpacked = (this.#buffer = unpack(raw));
        if (unpacked.buffer !== raw.buffer) release(raw);
        claim.resize(unpacked.length);
        resolve(unpacked);
        return unpacked.length;
      } catch (error) {
        reject(error);
        // It may have been unpacked as far as this.
        return limits().max_body_bytes;
      }
    });
    return await promise;
  }

  release(): void {
    this.#claim?.release();
    if (this.#buffer !== undefined) release(this.#buffer);
  }
}

/** HTTP/2 hands out parts of a buffer that other streams share. */
const isOwned = (chunk: Buffer): boolean => chunk.length === chunk.buffer.byteLength;

class Chunks {
  #loose: Buffer[] = [];
  #joined: ByteWriter | undefined;

  add(chunk: Buffer): void {
    if (this.#loose.push(chunk) > MAX_LOOSE_CHUNKS) this.#join();
  }

  /** Call once, at the end. */
  whole(): Buffer {
    if (this.#joined !== undefined) return this.#join().written;
    if (this.#loose.length === 1 && isOwned(this.#loose[0]!)) return this.#loose[0]!;
    const whole = Buffer.concat(this.#loose);
    this.#releaseLoose();
    return whole;
  }

  discard(): void {
    this.#releaseLoose();
    if (this.#joined !== undefined) release(this.#joined.bytes);
  }

  #join(): ByteWriter {
    const joined = (this.#joined ??= new ByteWriter());
    for (const chunk of this.#loose) {
      const before = joined.bytes;
      // Powers of two, so that the last copy is of half the usual limit rather than nearly all of it.
      joined.ensure(2 ** Math.ceil(Math.log2(joined.length + chunk.length)) - joined.length);
      chunk.copy(joined.bytes, joined.reserve(chunk.length));
      if (joined.bytes !== before) release(before);
    }
    this.#releaseLoose();
    return joined;
  }

  #releaseLoose(): void {
    for (const chunk of this.#loose) if (isOwned(chunk)) release(chunk);
    this.#loose = [];
  }
}

/** Collects a body within the limits. After a refusal the rest is read and dropped, so that the answer gets through. */
function collect(stream: Readable, claim: Claim, timeoutMs: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks = new Chunks();

    const finish = (error?: unknown): void => {
      clearTimeout(timer);
      stream.off('data', onData).off('end', finish).off('close', onClose);
      if (error === undefined) return resolve(chunks.whole());
      chunks.discard();
      claim.resize(0);
      reject(error as Error);
    };
    const onData = (chunk: Buffer): void => {
      try {
        claim.take(chunk.length);
        chunks.add(chunk);
      } catch (error) {
        finish(error);
      }
    };
    const onClose = (): void => finish(new RequestError(400, 'the connection closed before the body ended'));
    const timer = setTimeout(
      () => finish(new RequestError(408, `the body took over ${timeoutMs} ms to arrive (limits.body_timeout)`)),
      timeoutMs,
    );
    if (stream.destroyed) onClose();
    else stream.on('data', onData).on('end', finish).on('close', onClose);
  });
}
