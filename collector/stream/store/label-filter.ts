import { sql, type RawBuilder } from 'kysely';
import type { SeriesQuery } from '../../../contract/rollup-answers.ts';
import { spellingsOf } from '../rules/condition.ts';

type LabelFilter = SeriesQuery['labels'];

/** Narrows the search to JSON that has each value somewhere. `hasLabels` has the last word. */
export function mayHaveLabels(column: string, filter: LabelFilter = {}): RawBuilder<boolean> {
  const patterns = Object.values(filter)
    .filter((value) => value !== '')
    .map((value) => `%:${Array.from(JSON.stringify(value)).slice(0, 1000).join('').replaceAll(/[!%_]/g, '!$&')}%`);
  return sql`${sql.join([sql`true`, ...patterns.map((pattern) => sql`${sql.ref(column)} like ${pattern} escape '!'`)], sql` and `)}`;
}

export function hasLabels(filter: LabelFilter = {}): (item: { labels: Record<string, string> }) => boolean {
  const tests = Object.entries(filter).map(([name, value]) => ({ spellings: spellingsOf(name), value }));
  return ({ labels }) =>
    tests.every(({ spellings, value }) => {
      const name = spellings.find((spelling) => Object.hasOwn(labels, spelling));
      return (name === undefined ? '' : labels[name]) === value;
    });
}
