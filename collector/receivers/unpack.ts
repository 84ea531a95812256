import { gunzipSync, inflateSync, zstdDecompressSync } from 'node:zlib';
import { uncompressSync } from 'snappy';
import { ProtoReader } from '../wire/proto-reader.ts';
import { malformed, quote, RequestError, tooLarge } from '../wire/request-error.ts';

type Unpacker = (packed: Buffer, options: { maxOutputLength: number; chunkSize: number }) => Buffer;

/** The format's longest copy is 64 bytes, written in 3. */
const MAX_SNAPPY_RATIO = 22;

/** A snappy block starts with its unpacked length, which the library would allocate unchecked. */
const unsnappy: Unpacker = (packed, { maxOutputLength }) => {
  const claimed = new ProtoReader().open(packed).varint(packed.length);
  if (claimed > maxOutputLength) throw Object.assign(new RangeError(), { code: 'ERR_BUFFER_TOO_LARGE' });
  if (claimed > packed.length * MAX_SNAPPY_RATIO) throw new Error('it is shorter than its header claims');
  return uncompressSync(packed, { asBuffer: true }) as Buffer;
};

const UNPACKERS = new Map<string, Unpacker>([
  ['gzip', gunzipSync],
  ['x-gzip', gunzipSync],
  ['deflate', inflateSync],
  ['zlib', inflateSync],
  ['zstd', zstdDecompressSync],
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
    // Large enough that most bodies unpack in one piece.
    const chunkSize = Math.min(16 * packed.length + 1024, 1024 * 1024);
    try {
      return unpack(packed, { maxOutputLength: maxBytes, chunkSize });
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      if (code === 'ERR_BUFFER_TOO_LARGE')
        throw tooLarge(`the body unpacks to over ${maxBytes} bytes (limits.max_body_bytes)`);
      throw malformed(`the body is not valid ${encoding}: ${message}`);
    }
  };
}
