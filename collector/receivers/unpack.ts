import { gunzipSync, inflateSync, zstdDecompressSync } from 'node:zlib';
import { malformed, quote, RequestError, tooLarge } from '../wire/request-error.ts';
import { unpackSnappy } from './snappy.ts';

type Unpacker = (packed: Buffer, options: { maxOutputLength: number; chunkSize: number }) => Buffer;

/** The code of zlib's error for output past `maxOutputLength`. */
const OVER_LIMIT = 'ERR_BUFFER_TOO_LARGE';
const overLimit = (): Error => Object.assign(new RangeError(), { code: OVER_LIMIT });

const unsnappy: Unpacker = (packed, { maxOutputLength }) => {
  const unpacked = unpackSnappy(packed, maxOutputLength);
  if (unpacked === undefined) throw overLimit();
  return unpacked;
};

const MAX_ZSTD_FRAMES = 256;

/**
 * Node's zstd stops after one frame, and takes a frame that is cut short for a whole one; either would lose samples
 * silently. So it is run on each frame, with a spare byte at the end that only a cut frame reads into.
 */
const unzstd: Unpacker = (packed, { maxOutputLength, chunkSize }) => {
  const padded = Buffer.concat([packed], packed.length + 1);
  const frames: Buffer[] = [];
  for (let at = 0, room = maxOutputLength; at < packed.length;) {
    if (frames.length === MAX_ZSTD_FRAMES) throw new Error(`it has over ${MAX_ZSTD_FRAMES} frames`);
    if (room === 0) throw overLimit();
    const result: unknown = zstdDecompressSync(padded.subarray(at), { maxOutputLength: room, chunkSize, info: true });
    const { buffer, engine } = result as { buffer: Buffer; engine: { bytesWritten: number } };
    at += engine.bytesWritten;
    if (at > packed.length) throw new Error('it is cut short');
    room -= buffer.length;
    frames.push(buffer);
  }
  return frames.length === 1 ? frames[0]! : Buffer.concat(frames);
};

const UNPACKERS = new Map<string, Unpacker>([
  ['gzip', gunzipSync],
  ['x-gzip', gunzipSync],
  ['deflate', inflateSync],
  ['zlib', inflateSync],
  ['zstd', unzstd],
  ['snappy', unsnappy],
  ['x-snappy-framed', unsnappy],
]);

/** Returns the function that undoes a `Content-Encoding`, or throws 415, which needs no body. */
export function unpackerFor(header = '', maxBytes: number): (packed: Buffer) => Buffer {
  const encoding = header.trim().toLowerCase();
  if (encoding === '' || encoding === 'identity') return (body) => body;
  const unpack = UNPACKERS.get(encoding);
  if (unpack === undefined) {
    throw new RequestError(415, `the encoding ${quote(header)} is not supported; use gzip, deflate, zstd or snappy`);
  }
  return (packed) => {
    // Large enough that most bodies unpack in one piece. Further pieces would stay until a full garbage collection.
    const chunkSize = Math.min(64 * packed.length + 1024, 1024 * 1024);
    try {
      return unpack(packed, { maxOutputLength: maxBytes, chunkSize });
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      if (code === OVER_LIMIT) throw tooLarge(`the body unpacks to over ${maxBytes} bytes (limits.max_body_bytes)`);
      throw malformed(`the body is not valid ${encoding}: ${message}`);
    }
  };
}
