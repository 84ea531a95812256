import type { ProtoReader } from '../../wire/proto-reader.ts';
import { malformed } from '../../wire/request-error.ts';

/** The furthest that a `Date` reaches. */
const MAX_TIME_MS = 8.64e15;

export function checkedTimeMs(timeMs: number): number {
  if (Math.abs(timeMs) <= MAX_TIME_MS) return timeMs;
  throw malformed('a timestamp is out of range; it must be in milliseconds since 1970');
}

/** Reads an `int64` of milliseconds. */
export function readTimeMs(reader: ProtoReader, end: number): number {
  const start = reader.pos;
  const timeMs = reader.varint(end);
  if (timeMs <= MAX_TIME_MS) return timeMs;
  reader.pos = start;
  return checkedTimeMs(Number(reader.bigInt64(end)));
}
