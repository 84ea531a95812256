/**
 * Snappy's framed format, which is what Pushgateway and gRPC mean by `snappy`.
 * https://github.com/google/snappy/blob/main/framing_format.txt
 */
import { ByteWriter } from '../wire/byte-writer.ts';
import { bytesOf } from '../wire/bytes.ts';
import { malformed, tooLarge } from '../wire/request-error.ts';
import { unpackerFor } from './unpack.ts';

const STREAM_START = Buffer.from('\xff\x06\x00\x00sNaPpY', 'latin1');
const Chunk = { Packed: 0, Plain: 1, FirstSkippable: 0x80 } as const;
const HEADER_BYTES = 4;
const CHECKSUM_BYTES = 4;
const MAX_CHUNK_BYTES = 65_536;

const CRC32C = Int32Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  return crc;
});

function maskedChecksum(bytes: Buffer): number {
  let crc = -1;
  for (let at = 0; at < bytes.length; at++) crc = (crc >>> 8) ^ CRC32C[(crc ^ bytes[at]!) & 0xff]!;
  return (((~crc >>> 15) | (~crc << 17)) + 0xa282ead8) >>> 0;
}

/** Like `unpackerFor`, but snappy may be framed. */
export function streamUnpackerFor(header = '', maxBytes: number): (packed: Buffer) => Buffer {
  const isSnappy = /^\s*(snappy|x-snappy-framed)\s*$/i.test(header);
  return isSnappy ? (packed) => unpackSnappy(packed, maxBytes) : unpackerFor(header, maxBytes);
}

/** Unpacks a framed stream, or the one bare block that most snappy libraries write. */
export function unpackSnappy(packed: Buffer, maxBytes: number): Buffer {
  const unpackBlock = unpackerFor('snappy', maxBytes);
  if (!packed.subarray(0, STREAM_START.length).equals(STREAM_START)) return unpackBlock(packed);

  const out = new ByteWriter();
  for (let at = 0, end; at < packed.length; at = end) {
    const kind = packed[at]!;
    const dataStart = at + HEADER_BYTES + CHECKSUM_BYTES;
    end = at + HEADER_BYTES + (at + HEADER_BYTES <= packed.length ? packed.readUIntLE(at + 1, 3) : 0);
    if (end > packed.length) throw broken('it is cut short');
    if (kind >= Chunk.FirstSkippable) continue;
    if (kind > Chunk.Plain || end < dataStart) throw broken(`the chunk at byte ${at} is of no known kind`);
    const data = packed.subarray(dataStart, end);
    const piece = kind === Chunk.Packed ? unpackBlock(data) : data;
    if (piece.length > MAX_CHUNK_BYTES || maskedChecksum(piece) !== packed.readUInt32LE(at + HEADER_BYTES)) {
      throw broken(`the chunk at byte ${at} is damaged`);
    }
    if (out.length + piece.length > maxBytes) {
      throw tooLarge(`the body unpacks to over ${maxBytes} bytes (limits.max_body_bytes)`);
    }
    out.append(bytesOf(piece), 0, piece.length);
  }
  return out.written;
}

function broken(problem: string): Error {
  return malformed(`the body is not valid snappy: ${problem}`);
}
