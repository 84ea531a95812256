/** How a sender's names become metric and label names. */
import { copyBytes, isAscii, type Bytes } from '../wire/bytes.ts';

/**
 * `normalise` applies the naming rules. `escape` applies only their second half, which makes a name safe for any
 * backend. `verbatim` is for protocols whose names pass unchanged.
 */
export type Spelling = 'normalise' | 'escape' | 'verbatim';

export interface NameRules {
  /** Matches each run of characters that a name may not hold. */
  readonly foreign: RegExp;
  /** 1 for each byte that is an ASCII character which a name may hold. */
  readonly kept: Uint8Array;
}

function rulesFor(foreign: RegExp): NameRules {
  const isKept = (byte: number): boolean => byte < 0x80 && String.fromCharCode(byte).search(foreign) < 0;
  return { foreign, kept: Uint8Array.from({ length: 256 }, (_, byte) => Number(isKept(byte))) };
}

export const METRIC_NAMES = rulesFor(/[^\p{L}\p{Nd}_:]+/u);
export const LABEL_NAMES = rulesFor(/[^\p{L}\p{Nd}_]+/u);

/** Each run of foreign characters becomes one `_`, or nothing at either end: `a..b.` gives `a_b`. */
export function normalise(name: string, rules: NameRules): string {
  return name
    .split(rules.foreign)
    .filter((piece) => piece !== '')
    .join('_');
}

/**
 * Makes a name safe for any remote-write backend: `_` before a leading digit, and for any other
 * character that version 1 forbids, Prometheus's value escaping. https://prometheus.io/docs/instrumenting/escaping_schemes/
 */
export function toLegacyName(name: string, rules: NameRules): string {
  if (/^[\w:]*$/.test(name) && !rules.foreign.test(name)) return /^\d/.test(name) ? `_${name}` : name;
  const escaped = name.replace(/^\d|[^a-zA-Z0-9]/gu, (character) => {
    if (character === '_') return '__';
    return character === ':' && rules === METRIC_NAMES ? ':' : `_${character.codePointAt(0)!.toString(16)}_`;
  });
  return `U__${escaped}`;
}

const UNDERSCORE = 0x5f;
const isDigit = (byte: number): boolean => byte >= 0x30 && byte <= 0x39;

/**
 * `normalise` without strings, for the usual name: ASCII that needs no escape. Writes it to `to` at `at`, where there
 * must be room for the original, and returns its length. Returns -1 for any other name.
 */
export function normaliseAscii(
  from: Uint8Array,
  start: number,
  end: number,
  { kept }: NameRules,
  to: Uint8Array,
  at: number,
): number {
  let next = at;
  let inForeignRun = false;
  for (let index = start; index < end; index++) {
    const byte = from[index]!;
    if (kept[byte] === 1) {
      if (inForeignRun) to[next++] = UNDERSCORE;
      inForeignRun = false;
      to[next++] = byte;
    } else if (byte < 0x80) {
      inForeignRun = next > at;
    } else {
      return -1;
    }
  }
  return next > at && isDigit(to[at]!) ? -1 : next - at;
}

/** Whether `toLegacyName` would leave a name as it is. */
function isLegacyName({ bytes }: Bytes, start: number, end: number, { kept }: NameRules): boolean {
  for (let at = start; at < end; at++) if (kept[bytes[at]!] === 0) return false;
  return start === end || !isDigit(bytes[start]!);
}

/** Like `normaliseAscii`, for any spelling. */
export function spellAscii(
  source: Bytes,
  start: number,
  end: number,
  rules: NameRules,
  spelling: Spelling,
  target: Bytes,
  at: number,
): number {
  if (spelling === 'normalise') return normaliseAscii(source.bytes, start, end, rules, target.bytes, at);
  if (spelling === 'verbatim' ? !isAscii(source, start, end) : !isLegacyName(source, start, end, rules)) return -1;
  copyBytes(source, start, end, target, at);
  return end - start;
}

/** A bucket bound or quantile: the shortest decimal that reads back the same, never with an exponent. */
export function formatBound(bound: number): string {
  if (!Number.isFinite(bound)) return bound > 0 ? '+Inf' : '-Inf';
  const [mantissa, exponent] = String(Math.abs(bound)).split('e') as [string, string?];
  const sign = bound < 0 ? '-' : '';
  if (exponent === undefined) return sign + mantissa;
  const digits = mantissa.replace('.', '');
  const power = Number(exponent);
  return sign + (power < 0 ? `0.${'0'.repeat(-power - 1)}${digits}` : digits.padEnd(power + 1, '0'));
}
