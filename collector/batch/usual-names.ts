/**
 * The naming rules without strings, four bytes at a time, for the usual name: ASCII that needs no escape, in which a
 * foreign character stands only alone and between others. Such a name keeps its length.
 */
import { copyBytes, isAscii, wordAt, type Bytes } from '../wire/bytes.ts';
import { METRIC_NAMES, type NameRules, type Spelling } from './naming.ts';

const EACH_BYTE = 0x01010101;
/** A byte's top bit marks it. */
const MARKS = 0x80808080 | 0;
const [ZERO, NINE, COLON, UNDERSCORE, LOWER_A, LOWER_Z, LOWER_CASE_BIT] = [0x30, 0x39, 0x3a, 0x5f, 0x61, 0x7a, 0x20];

/** Marks each ASCII byte that lies in a range: adding carries it past 127 for the one bound and not for the other. */
function markBetween(word: number, lowest: number, highest: number): number {
  return (word + Math.imul(0x80 - lowest, EACH_BYTE)) & ~(word + Math.imul(0x7f - highest, EACH_BYTE));
}

/** Writes a name's output spelling at `at`, and up to three bytes more. Returns false if it is no usual name. */
export function spellUsual(
  source: Bytes,
  start: number,
  end: number,
  rules: NameRules,
  spelling: Spelling,
  target: Bytes,
  at: number,
): boolean {
  if (start === end) return false;
  if (spelling === 'verbatim') {
    copyBytes(source, start, end, target, at);
    return isAscii(source, start, end);
  }
  const lastDigit = rules === METRIC_NAMES ? COLON : NINE;
  const mayReplace = spelling === 'normalise' ? MARKS : 0;
  let unusual = markBetween(source.bytes[start]!, ZERO, NINE) & 0x80;
  // As if a foreign character stood before the name, so that a leading one is not alone.
  let foreign = MARKS;
  for (let from = start; from < end; from += 4, at += 4) {
    const word = wordAt(source, from, end);
    const letters = markBetween(word | (LOWER_CASE_BIT * EACH_BYTE), LOWER_A, LOWER_Z);
    const kept = letters | markBetween(word, ZERO, lastDigit) | markBetween(word, UNDERSCORE, UNDERSCORE);
    const before = foreign >>> 24;
    foreign = ~kept & MARKS;
    if (from + 4 >= end) {
      const lastByte = 0x80 << (8 * (end - 1 - from));
      unusual |= foreign & lastByte;
      foreign &= (lastByte - 1) | 0;
    }
    unusual |= word | (foreign & (~mayReplace | (foreign << 8) | before));
    const replaced = Math.imul(foreign >>> 7, 0xff);
    target.view.setInt32(at, (word & ~replaced) | ((UNDERSCORE * EACH_BYTE) & replaced), true);
  }
  return (unusual & MARKS) === 0;
}
