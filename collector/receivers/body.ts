import type { Readable } from 'node:stream';
import { release } from '../wire/bytes.ts';
import { RequestError } from '../wire/request-error.ts';
import type { Gateway } from './gateway.ts';

/** One request's body, whose memory is given back as soon as the request is answered. */
export class Body {
  readonly #stream: Readable;
  readonly #gateway: Gateway;
  readonly #buffers: Buffer[] = [];

  constructor(stream: Readable, gateway: Gateway) {
    this.#stream = stream;
    this.#gateway = gateway;
  }

  /** `unpack` may return its argument, or a part of it. */
  async read(unpack: (raw: Buffer) => Buffer): Promise<Buffer> {
    const raw = await collect(this.#stream, this.#gateway);
    this.#buffers.push(raw);
    const unpacked = unpack(raw);
    this.#buffers.push(unpacked);
    return unpacked;
  }

  release(): void {
    this.#buffers.forEach(release);
  }
}

/** Collects a body within the limits. After a refusal the rest is read and dropped, so that the answer gets through. */
function collect(stream: Readable, { inflight, limits }: Gateway): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;

    const finish = (error?: unknown): void => {
      clearTimeout(timer);
      stream.off('data', onData).off('end', finish).off('close', onClose);
      inflight.give(bytes);
      // HTTP/2 hands out parts of a buffer that other streams share.
      const owned = chunks.filter((chunk) => chunk.length === chunk.buffer.byteLength);
      if (error === undefined && chunks.length === 1 && owned.length === 1) return resolve(chunks[0]!);
      if (error === undefined) resolve(Buffer.concat(chunks, bytes));
      else reject(error as Error);
      owned.forEach(release);
    };
    const onData = (chunk: Buffer): void => {
      try {
        inflight.take(chunk.length, bytes);
      } catch (error) {
        return finish(error);
      }
      bytes += chunk.length;
      chunks.push(chunk);
    };
    const onClose = (): void => finish(new RequestError(400, 'the connection closed before the body ended'));
    const timeoutMs = limits().body_timeout;
    const timer = setTimeout(
      () => finish(new RequestError(408, `the body took over ${timeoutMs} ms to arrive (limits.body_timeout)`)),
      timeoutMs,
    );
    if (stream.destroyed) onClose();
    else stream.on('data', onData).on('end', finish).on('close', onClose);
  });
}
