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

/**
 * Gives a large buffer's memory back now, after which it and every view of it are empty. Left to the garbage
 * collector, request bodies pile up by the tens of megabytes and set off full collections.
 */
export function release({ buffer }: Uint8Array): void {
  if (buffer.byteLength > Buffer.poolSize) (buffer as ArrayBuffer).transfer(0);
}

/** Below this length a loop beats the call into native code. */
const NATIVE_COPY_BYTES = 256;

// Optimised code moves these BigInts as plain 64-bit words, and allocates nothing for them.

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
  } else {
    for (let i = 0; i < length; i++) target.bytes[at + i] = source.bytes[start + i]!;
  }
}

/** How many of the next `length` bytes are the same at two offsets. */
export function commonPrefix({ bytes, view }: Bytes, left: number, right: number, length: number): number {
  let same = 0;
  while (same + 8 <= length && view.getBigInt64(left + same, true) === view.getBigInt64(right + same, true)) same += 8;
  while (same < length && bytes[left + same] === bytes[right + same]) same++;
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

export function isAscii({ bytes, view }: Bytes, start: number, end: number): boolean {
  let seen = 0;
  let at = start;
  for (; at + 4 <= end; at += 4) seen |= view.getInt32(at, true);
  for (; at < end; at++) seen |= bytes[at]!;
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
