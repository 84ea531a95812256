/**
 * The SDK's identifiers: a name that holds more than ASCII letters, digits and `_` becomes `base62` and an encoding
 * of its bytes. That packs bits, lowest first, and does not divide by 62: a digit holds six, but 30 and 31 only five.
 */
import { isUtf8 } from 'node:buffer';
import { LABEL_NAMES } from '../../batch/naming.ts';

export const MARKER = 'base62';
const ALPHABET = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789';

/** Whether six bits are 30, 31, 62 or 63. */
const isShort = (bits: number): boolean => (bits & 0b11110) === 0b11110;

export function isIdentifier(bytes: Buffer, start: number, end: number): boolean {
  for (let at = start; at < end; at++) if (LABEL_NAMES.kept[bytes[at]!] === 0) return false;
  return true;
}

export function toIdentifier(name: Buffer): string {
  if (isIdentifier(name, 0, name.length)) return name.toString('latin1');
  let encoded = MARKER;
  for (let offset = 0, left = 8 * name.length; left > 0;) {
    const at = name.length - 1 - (offset >> 3);
    const bits = ((((name[at - 1] ?? 0) << 8) | name[at]!) >> (offset & 7)) & 63;
    const width = isShort(bits) && !(left === 6 && bits < 32) ? 5 : 6;
    encoded += ALPHABET[isShort(bits) ? bits & 31 : bits];
    offset += width;
    left -= width;
  }
  return encoded;
}

/** The name that an identifier stands for. One that only looks encoded, such as `base62x`, stands for itself. */
export function fromIdentifier(identifier: string): string {
  if (!identifier.startsWith(MARKER)) return identifier;
  const lowestFirst: number[] = [];
  let pending = 0;
  let pendingBits = 0;
  for (let at = MARKER.length; at < identifier.length; at++) {
    const digit = ALPHABET.indexOf(identifier[at]!);
    if (digit < 0) return identifier;
    pending |= digit << pendingBits;
    if (at === identifier.length - 1) pendingBits += 32 - Math.clz32(digit);
    else pendingBits += isShort(digit) ? 5 : 6;
    for (; pendingBits >= 8; pendingBits -= 8, pending >>= 8) lowestFirst.push(pending & 0xff);
  }
  if (pendingBits > 0) lowestFirst.push(pending);
  const name = Buffer.from(lowestFirst.reverse());
  return isUtf8(name) && toIdentifier(name) === identifier ? name.toString() : identifier;
}
