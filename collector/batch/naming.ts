/** How a sender's names become metric and label names. */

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
