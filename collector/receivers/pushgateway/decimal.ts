const [MINUS, POINT, ZERO] = [0x2d, 0x2e, 0x30];
/** Up to here a double holds every whole number, and every power of ten below it. */
const MAX_EXACT_DIGITS = 15;
const POWERS_OF_TEN = Float64Array.from({ length: MAX_EXACT_DIGITS + 1 }, (_, power) => Number(`1e${power}`));

/** The number that a run of bytes spells, or undefined. */
export function parseNumber(bytes: Buffer, start: number, end: number): number | undefined {
  const isNegative = bytes[start] === MINUS;
  let whole = 0;
  let digits = 0;
  let pointAt = -1;
  // One division of two exact doubles is correctly rounded, so a short decimal needs no string.
  for (let at = isNegative ? start + 1 : start; at < end; at++) {
    const digit = bytes[at]! - ZERO;
    if (digit >= 0 && digit <= 9 && digits++ < MAX_EXACT_DIGITS) whole = whole * 10 + digit;
    else if (bytes[at] === POINT && pointAt < 0) pointAt = at;
    else return parseNumberText(bytes.toString('latin1', start, end));
  }
  if (digits === 0) return undefined;
  const size = pointAt < 0 ? whole : whole / POWERS_OF_TEN[end - pointAt - 1]!;
  return isNegative ? -size : size;
}

/** Takes what Prometheus does: decimals, and `NaN`, `Inf` and `Infinity` in any case. */
export function parseNumberText(text: string): number | undefined {
  if (/^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i.test(text)) {
    const value = Number(text);
    return Number.isFinite(value) ? value : undefined;
  }
  if (/^[+-]?inf(?:inity)?$/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  return /^[+-]?nan$/i.test(text) ? NaN : undefined;
}
