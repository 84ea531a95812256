import type { Readable } from 'node:stream';
import { RequestError } from '../wire/request-error.ts';
import type { Gateway } from './gateway.ts';

/** Collects a body within the limits. After a refusal the rest is read and dropped, so that the answer gets through. */
export function readBody(stream: Readable, { inflight, limits }: Gateway): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;

    const finish = (error?: unknown): void => {
      clearTimeout(timer);
      stream.off('data', onData).off('end', finish).off('close', onClose);
      inflight.give(bytes);
      if (error !== undefined) reject(error as Error);
      else resolve(chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks, bytes));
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
