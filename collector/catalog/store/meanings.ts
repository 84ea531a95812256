/** Decides when the entries of one metric disagree. */
import type { ConflictField } from '../../../contract/catalog.ts';
import type { Entry } from '../../metadata/entry.ts';
import { currentOf, type History, type Version } from './versions.ts';

/** An entry's word on one field of its metric, and when it last said so. */
export type Claim = [field: ConflictField, value: string, lastSeenMs: number];

/** For each field, the latest claims to the two values that were claimed last. */
export type Meanings = Claim[];

/** OpenMetrics spells out the units that OpenTelemetry abbreviates. */
const UNIT_SYMBOLS = new Map(
  Object.entries({
    nanoseconds: 'ns',
    microseconds: 'us',
    milliseconds: 'ms',
    seconds: 's',
    minutes: 'min',
    hours: 'h',
    days: 'd',
    bits: 'bit',
    bytes: 'By',
    percent: '%',
    ratio: '1',
    celsius: 'Cel',
    meters: 'm',
    grams: 'g',
    volts: 'V',
    amperes: 'A',
    joules: 'J',
    watts: 'W',
    hertz: 'Hz',
  }),
);

/** What is not known contradicts nothing. */
export function claimsOfVersion({ entry, lastSeenMs }: Version): Claim[] {
  const claims: Claim[] = [['name', entry.name, lastSeenMs]];
  if (entry.unit !== null) claims.push(['unit', UNIT_SYMBOLS.get(entry.unit) ?? entry.unit, lastSeenMs]);
  if (entry.type !== 'unknown') {
    claims.push(['type', entry.type, lastSeenMs], ['temporality', entry.temporality, lastSeenMs]);
  }
  return claims;
}

/**
 * The latest version with another original name, if that name was in use beside the current one.
 * Two names that collapse into one entry take turns in its history, where a rename happens once.
 */
export function rivalOf(history: History): Version | undefined {
  const named = (entry: Entry): boolean => entry.name === currentOf(history).entry.name;
  const rival = history.versions.findLast(({ entry }) => !named(entry));
  const first = history.versions.find(({ entry }) => named(entry))!;
  return rival !== undefined && rival.lastSeenMs >= first.firstSeenMs ? rival : undefined;
}

export function claimsOf(history: History): Claim[] {
  const rival = rivalOf(history);
  return [...claimsOfVersion(currentOf(history)), ...(rival === undefined ? [] : claimsOfVersion(rival))];
}

export function meaningsOf(claims: Claim[]): Meanings {
  const kept: Meanings = [];
  for (const claim of claims.toSorted((a, b) => b[2] - a[2])) {
    const others = kept.filter(([field]) => field === claim[0]);
    if (others.length < 2 && others[0]?.[1] !== claim[1]) kept.push(claim);
  }
  return kept;
}

/** The runner-up of each field that has one. */
export function disputes(meanings: Meanings): Claim[] {
  return meanings.filter(([field], index) => meanings.findIndex(([other]) => other === field) < index);
}

/** Whether `meanings` rests on a claim that was made `before` and no longer stands `after`. */
export function isUndermined(meanings: Meanings, before: Claim[], after: Claim[]): boolean {
  const covers = (a: Claim, b: Claim): boolean => a[0] === b[0] && a[1] === b[1] && a[2] >= b[2];
  return meanings.some((held) => before.some((old) => covers(old, held)) && !after.some((now) => covers(now, held)));
}
