import { gunzipSync, inflateSync, zstdDecompressSync } from 'node:zlib';
import { uncompressSync } from 'snappy';
import { ProtoReader } from '../wire/proto-reader.ts';
import { malformed, quote, RequestError, tooLarge } from '../wire/request-error.ts';

type Unpacker = (packed: Buffer, options: { maxOutputLength: number; chunkSize: number }) => Buffer;

/** The code of zlib's error for output past `maxOutputLength`. */
const OVER_LIMIT = 'ERR_BUFFER_TOO_LARGE';
const overLimit = (): Error => Object.assign(new RangeError(), { code: OVER_LIMIT });

/** The format's longest copy is 64 bytes, written in 3. */
const MAX_SNAPPY_RATIO = 22;

/** A snappy block starts with its unpacked length, which the library would allocate unchecked. */
const unsnappy: Unpacker = (packed, { maxOutputLength }) => {
  const claimed = new ProtoReader().open(packed).varint(packed.length);
  if (claimed > maxOutputLength) throw overLimit();
  if (claimed > packed.length * MAX_SNAPPY_RATIO) throw new Error('it is shorter than its header claims');
  return uncompressSync(packed, { asBuffer: true }) as Buffer;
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
