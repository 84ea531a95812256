import { hash } from 'node:crypto';
import type { Entry } from './entry.ts';

/** The SHA-256 of an entry's key and value, a byte to a character. A Buffer would take far longer to make and free. */
export type Digest = string;

/** Which optional fields are known, as bits: unit 1, description 2, interval 4, usage 8. */
export function presentOf({ unit, description, intervalMs, usage }: Entry): number {
  return (unit ? 1 : 0) | (description ? 2 : 0) | (intervalMs === null ? 0 : 4) | (usage ? 8 : 0);
}

function textsOf(entry: Entry): string[] {
  const { scopeType, scope, metric, name, description, unit, temporality, originalType, type, usage } = entry;
  return [scopeType, scope, metric, name, description ?? '', unit ?? '', temporality, originalType, type, usage ?? ''];
}

export function digestOf(entry: Entry): Digest {
  let input = `${entry.dataid},${entry.intervalMs ?? 0},${presentOf(entry)}`;
  // The lengths keep "ab" + "c" apart from "a" + "bc".
  for (const text of textsOf(entry)) input += `,${text.length}:${text}`;
  return hash('sha256', input, 'binary');
}

export function isValid({ dataid, scopeType, metric, name, intervalMs }: Entry): boolean {
  const hasValidInterval = intervalMs === null || (Number.isSafeInteger(intervalMs) && intervalMs > 0);
  return dataid > 0 && scopeType !== '' && metric !== '' && name !== '' && hasValidInterval;
}

/** Whether the entry's strings come to more than `maxBytes` of UTF-8. */
export function isLargerThan(entry: Entry, maxBytes: number): boolean {
  const texts = textsOf(entry);
  // A UTF-16 unit takes three bytes at most, which settles it for nearly every entry.
  if (3 * texts.reduce((units, text) => units + text.length, 0) <= maxBytes) return false;
  return texts.reduce((bytes, text) => bytes + Buffer.byteLength(text), 0) > maxBytes;
}
