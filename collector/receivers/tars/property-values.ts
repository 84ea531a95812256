/** A Property value is text: a number, or for `Distr` a list of `bound|count`. */
import { checkBoundCount } from '../../batch/builder.ts';
import type { BucketSum } from '../bucket-sum.ts';

const DECIMAL = /^\s*[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?\s*$/i;
const [ZERO, POINT, COMMA, BAR] = Buffer.from('0.,|') as unknown as [number, number, number, number];
/** So many digits, and a power of ten as long, are exact in a double, which makes their quotient correctly rounded. */
const EXACT_DIGITS = 15;

/** A finite decimal number, or NaN. */
export function parseDecimal(bytes: Buffer, start: number, end: number): number {
  let digits = 0;
  let scale = 0;
  let at = start;
  for (const last = Math.min(end, start + EXACT_DIGITS); at < last; at++) {
    const digit = bytes[at]! - ZERO;
    if (digit >= 0 && digit <= 9) {
      digits = digits * 10 + digit;
      scale *= 10;
    } else if (bytes[at] === POINT && scale === 0 && at > start) {
      scale = 1;
    } else {
      break;
    }
  }
  if (at === end && end > start) return digits / (scale || 1);
  const text = bytes.toString('latin1', start, end);
  return DECIMAL.test(text) && Number.isFinite(Number(text)) ? Number(text) : NaN;
}

function indexOf(bytes: Buffer, wanted: number, start: number, end: number): number {
  while (start < end && bytes[start] !== wanted) start++;
  return start;
}

/** Adds each pair that can be read to `buckets`, and returns how many could not. */
export function parseDistr(bytes: Buffer, start: number, end: number, buckets: BucketSum): number {
  let unreadable = 0;
  for (let pairEnd; start < end; start = pairEnd + 1) {
    pairEnd = indexOf(bytes, COMMA, start, end);
    if (pairEnd === start) continue;
    const bar = indexOf(bytes, BAR, start, pairEnd);
    const bound = bar === pairEnd ? NaN : parseDecimal(bytes, start, bar);
    const count = Number.isNaN(bound) ? NaN : parseDecimal(bytes, bar + 1, pairEnd);
    if (count >= 0) buckets.add(bound, count);
    else unreadable++;
    checkBoundCount(buckets.size + unreadable);
  }
  return unreadable;
}
