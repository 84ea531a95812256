/**
 * A record is this header, little-endian, and then its payload, padded to a multiple of 8:
 *
 *    0  u32  payload length       8  2 × u8  "MM"            12  u32  samples         24  f64  sequence
 *    4  u32  CRC-32 from byte 8  10  u8      format version  16  f64  receipt, in ms  32  f64  samples before it
 *                                11  u8      kind
 */
// zlib's gives the same sums, but four times more slowly where Node is linked to the system's zlib.
import { crc32 } from '@node-rs/crc32';
import type { Position } from './position.ts';

export const SPOOL_FORMAT = 1;
export const HEADER_BYTES = 40;
export const ALIGNMENT = 8;
const MAGIC = 0x4d4d;
const CHECKED_FROM = 8;

/** Stored, so a number is never reused. A reader passes over kinds that are not for it. */
export const RecordKind = {
  /** An encoded Batch. */
  Metrics: 1,
  /** An encoded Batch of the collector's own series, which is for backends alone. */
  OwnMetrics: 2,
  /** JSON of `Description`s, for backends whose protocol carries metadata apart from samples. */
  Descriptions: 3,
  Spans: 4,
  Logs: 5,
} as const;

export interface NewRecord {
  kind: number;
  /** What it adds to the count of accepted samples, and so to each reader's backlog. */
  samples: number;
  receivedMs: number;
  payload: Buffer;
}

export interface SpoolRecord extends NewRecord {
  at: Position;
  next: Position;
}

export function storedSize(payloadBytes: number): number {
  return HEADER_BYTES + Math.ceil(payloadBytes / ALIGNMENT) * ALIGNMENT;
}

const header = Buffer.alloc(HEADER_BYTES);
const padding = Buffer.alloc(ALIGNMENT);

/** The pieces to write, valid until the next call. */
export function frame({ kind, samples, receivedMs, payload }: NewRecord, at: Position): Buffer[] {
  header.writeUInt32LE(payload.length, 0);
  header.writeUInt16LE(MAGIC, 8);
  header[10] = SPOOL_FORMAT;
  header[11] = kind;
  header.writeUInt32LE(samples, 12);
  header.writeDoubleLE(receivedMs, 16);
  header.writeDoubleLE(at.sequence, 24);
  header.writeDoubleLE(at.samples, 32);
  header.writeUInt32LE(crc32(payload, crc32(header.subarray(CHECKED_FROM))), 4);
  const overhang = payload.length % ALIGNMENT;
  return overhang === 0 ? [header, payload] : [header, payload, padding.subarray(overhang)];
}

/** What a header claims, before its checksum is tested; undefined if these bytes are no header. */
export function peek(bytes: Buffer, offset: number): { size: number; samples: number; sequence: number } | undefined {
  if (bytes.readUInt16LE(offset + 8) !== MAGIC || bytes[offset + 10] !== SPOOL_FORMAT) return undefined;
  return {
    size: storedSize(bytes.readUInt32LE(offset)),
    samples: bytes.readUInt32LE(offset + 12),
    sequence: bytes.readDoubleLE(offset + 24),
  };
}

/** The record at `offset`, as a view of `bytes`, or undefined if it is damaged. */
export function unframe(bytes: Buffer, offset: number, after: Position['bookmark']): SpoolRecord | undefined {
  const end = offset + HEADER_BYTES + bytes.readUInt32LE(offset);
  if (crc32(bytes.subarray(offset + CHECKED_FROM, end)) !== bytes.readUInt32LE(offset + 4)) return undefined;
  const samples = bytes.readUInt32LE(offset + 12);
  const at = { sequence: bytes.readDoubleLE(offset + 24), samples: bytes.readDoubleLE(offset + 32) };
  return {
    kind: bytes[offset + 11]!,
    samples,
    receivedMs: bytes.readDoubleLE(offset + 16),
    payload: bytes.subarray(offset + HEADER_BYTES, end),
    at,
    next: { sequence: at.sequence + 1, samples: at.samples + samples, bookmark: after },
  };
}
