/**
 * Snappy's two formats: the bare block that remote write means by `snappy`, and the framed stream that Pushgateway
 * and gRPC mean. https://github.com/google/snappy/blob/main/framing_format.txt
 */
import { crc32c } from '@node-rs/crc32';
import { uncompressSync } from 'snappy';
import { ByteWriter } from '../wire/byte-writer.ts';
import { bytesOf } from '../wire/bytes.ts';
import { ProtoReader } from '../wire/proto-reader.ts';

/** The format's longest copy is 64 bytes, written in 3. */
const MAX_RATIO = 22;
const STREAM_START = Buffer.from('\xff\x06\x00\x00sNaPpY', 'latin1');
const Chunk = { Packed: 0, Plain: 1, FirstSkippable: 0x80 } as const;
const HEADER_BYTES = 4;
const CHECKSUM_BYTES = 4;
const MAX_CHUNK_BYTES = 65_536;

function maskedChecksum(bytes: Buffer): number {
  const crc = crc32c(bytes);
  return (((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0;
}

/** A block starts with its unpacked length, which the library would allocate unchecked. */
function unpackBlock(packed: Buffer, maxBytes: number): Buffer | undefined {
  const claimed = new ProtoReader().open(packed).varint(packed.length);
  if (claimed > maxBytes) return undefined;
  if (claimed > packed.length * MAX_RATIO) throw new Error('it is shorter than its header claims');
  return uncompressSync(packed, { asBuffer: true }) as Buffer;
}

/** Returns undefined if the result would pass `maxBytes`. */
export function unpackSnappy(packed: Buffer, maxBytes: number): Buffer | undefined {
  if (!packed.subarray(0, STREAM_START.length).equals(STREAM_START)) return unpackBlock(packed, maxBytes);

  const out = new ByteWriter();
  for (let at = 0, end; at < packed.length; at = end) {
    const kind = packed[at]!;
    const dataStart = at + HEADER_BYTES + CHECKSUM_BYTES;
    end = at + HEADER_BYTES + (at + HEADER_BYTES <= packed.length ? packed.readUIntLE(at + 1, 3) : 0);
    if (end > packed.length) throw new Error('it is cut short');
    if (kind >= Chunk.FirstSkippable) continue;
    if (kind > Chunk.Plain || end < dataStart) throw new Error(`the chunk at byte ${at} is of no known kind`);
    const data = packed.subarray(dataStart, end);
    const piece = kind === Chunk.Packed ? unpackBlock(data, MAX_CHUNK_BYTES) : data;
    if (
      piece === undefined ||
      piece.length > MAX_CHUNK_BYTES ||
      maskedChecksum(piece) !== packed.readUInt32LE(at + HEADER_BYTES)
    ) {
      throw new Error(`the chunk at byte ${at} is damaged`);
    }
    if (out.length + piece.length > maxBytes) return undefined;
    out.append(bytesOf(piece), 0, piece.length);
  }
  return out.written;
}
