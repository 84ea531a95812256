import { hash } from 'node:crypto';
import type { RollupRule } from '../../../contract/rollup.ts';

/** The fields that decide what a row means. Revisions are stored, so a new field must be left out while unset. */
const MEANING = [
  'name',
  'source',
  'match',
  'function',
  'assume',
  'value_from',
  'numerator',
  'denominator',
  'threshold',
  'step',
  'buckets',
  'size',
] as const;

function withSortedKeys(_key: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([left], [right]) => (left < right ? -1 : 1)));
}

/** Twelve hex digits that change whenever the rule's meaning does, and are the same on every collector. */
export function revisionOf(rule: Partial<Record<(typeof MEANING)[number], unknown>> & Pick<RollupRule, 'by'>): string {
  const meaning = {
    ...Object.fromEntries(MEANING.map((field) => [field, rule[field]])),
    by: [...new Set(rule.by)].sort(),
  };
  return hash('sha256', JSON.stringify(meaning, withSortedKeys)).slice(0, 12);
}
