import { isMarkedAsUntransferable } from 'node:worker_threads';

/** Bytes with a view for reading several at a time. Hot paths pass one of these and offsets, never a slice. */
export interface Bytes {
  readonly bytes: Buffer;
  readonly view: DataView;
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

export function bytesOf(bytes: Buffer): Bytes {
  return { bytes, view: viewOf(bytes) };
}

/** A smaller buffer is not worth the call. */
const MIN_RELEASED_BYTES = 8 * 1024;

/**
 * Gives a large buffer's memory back now, after which it and every view of it are empty. Left to the garbage
 * collector, request bodies pile up by the tens of megabytes and set off full collections.
 */
export function release({ buffer }: Uint8Array): void {
  // Node marks the pool that its small buffers share.
  if (buffer.byteLength > MIN_RELEASED_BYTES && !isMarkedAsUntransferable(buffer)) (buffer as ArrayBuffer).transfer(0);
}

/** Below this length a loop beats the call into native code. */
const NATIVE_COPY_BYTES = 256;

// Optimised code moves these BigInts as plain 64-bit words, and allocates nothing for them.

/** Up to four bytes as a little-endian word, in which those from `end` on are zero. There must be one. */
export function wordAt({ bytes, view }: Bytes, at: number, end: number): number {
  const missing = at + 4 - end;
  if (missing <= 0) return view.getInt32(at, true);
  return end >= 4 ? view.getInt32(end - 4, true) >>> (8 * missing) : bytes.readUIntLE(at, end - at);
}

export function copyBytes(source: Bytes, start: number, end: number, target: Bytes, at: number): void {
  const length = end - start;
  if (length >= NATIVE_COPY_BYTES) {
    source.bytes.copy(target.bytes, at, start, end);
  } else if (length >= 8) {
    const from = source.view;
    const to = target.view;
    const lastWord = length - 8;
    for (let i = 0; i < lastWord; i += 8) to.setBigInt64(at + i, from.getBigInt64(start + i, true), true);
    to.setBigInt64(at + lastWord, from.getBigInt64(start + lastWord, true), true);
  } else if (length >= 4) {
    target.view.setInt32(at, source.view.getInt32(start, true), true);
    target.view.setInt32(at + length - 4, source.view.getInt32(end - 4, true), true);
  } else if (length > 0) {
    const from = source.bytes;
    const to = target.bytes;
    to[at] = from[start]!;
    to[at + (length >> 1)] = from[start + (length >> 1)]!;
    to[at + length - 1] = from[end - 1]!;
  }
}

/** How many of two words' bytes are equal, from the low end. */
export function equalLowBytes(left: number, right: number): number {
  const difference = left ^ right;
  return difference === 0 ? 4 : (31 - Math.clz32(difference & -difference)) >> 3;
}

/** How many of the next `length` bytes are the same at two offsets. */
export function commonPrefix({ view }: Bytes, left: number, right: number, length: number): number {
  let same = 0;
  while (same + 8 <= length && view.getBigInt64(left + same, true) === view.getBigInt64(right + same, true)) same += 8;
  if (length < 4) {
    while (same < length && view.getUint8(left + same) === view.getUint8(right + same)) same++;
    return same;
  }
  while (same < length) {
    // The last word may overlap the one before.
    same = Math.min(same, length - 4);
    const equal = equalLowBytes(view.getInt32(left + same, true), view.getInt32(right + same, true));
    same += equal;
    if (equal < 4) break;
  }
  return same;
}

export function areEqual(left: Bytes, leftAt: number, right: Bytes, rightAt: number, length: number): boolean {
  if (length < 8) {
    for (let at = 0; at < length; at++) if (left.bytes[leftAt + at] !== right.bytes[rightAt + at]) return false;
    return true;
  }
  const leftView = left.view;
  const rightView = right.view;
  // From the end, where labels of one name differ.
  for (let at = length - 8; at > 0; at -= 8) {
    if (leftView.getBigInt64(leftAt + at, true) !== rightView.getBigInt64(rightAt + at, true)) return false;
  }
  return leftView.getBigInt64(leftAt, true) === rightView.getBigInt64(rightAt, true);
}

export function isAscii(source: Bytes, start: number, end: number): boolean {
  let seen = 0;
  for (let at = start; at < end; at += 4) seen |= wordAt(source, at, end);
  return (seen & 0x80808080) === 0;
}

/** Whether the bytes from `start` spell this ASCII text. */
export function holds({ bytes }: Bytes, start: number, ascii: string): boolean {
  for (let i = 0; i < ascii.length; i++) if (bytes[start + i] !== ascii.charCodeAt(i)) return false;
  return true;
}

/** Whether a run of bytes is exactly this ASCII text. */
export function spells(source: Bytes, start: number, end: number, ascii: string): boolean {
  return end - start === ascii.length && holds(source, start, ascii);
}
