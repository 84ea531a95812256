import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { entryKey } from '../../../collector/catalog/store/keys.ts';
import { currentOf, withObservation } from '../../../collector/catalog/store/versions.ts';
import { observed } from '../../support/catalog.ts';

const historyOf = (sightings, maxVersions = 50) =>
  sightings.reduce(
    (history, [unit, observedAtMs]) => withObservation(history, observed({ unit, observedAtMs }), maxVersions),
    undefined,
  );
const spans = ({ versions }) => versions.map((it) => `${it.entry.unit} ${it.firstSeenMs}-${it.lastSeenMs}`).join(', ');
const parse = (text) => text.split(' ').map((word) => [word[0], Number(word.slice(1))]);

describe('a history', () => {
  it.each([
    ['extends the version that is seen again', 'a1 a5', 'a 1-5'],
    ['keeps a version that comes back apart from its first time', 'a1 b2 a3', 'a 1-1, b 2-2, a 3-3'],
    ['puts a late write before the current version', 'b5 a1', 'a 1-1, b 5-5'],
    ['splits the version that a late write falls into', 'a1 a9 b5', 'a 1-1, b 5-5, a 9-9'],
  ])('%s', (_rule, sightings, want) => expect(spans(historyOf(parse(sightings)))).toBe(want));

  it('drops the oldest versions, but remembers when the entry was first seen', () => {
    const history = historyOf(parse('a1 b2 c3'), 2);
    expect([history.firstSeenMs, spans(history)]).toEqual([1, 'b 2-2, c 3-3']);
  });

  const sightings = fc.array(fc.tuple(fc.constantFrom('a', 'b', 'c'), fc.nat(8)), { minLength: 1 });

  it('ends at the latest observation in any order of writing', async () => {
    await fc.assert(
      fc.property(sightings, fc.integer({ min: 1, max: 5 }), (seen, maxVersions) => {
        const [unit, atMs] = seen.toSorted((a, b) => a[1] - b[1] || a[0].localeCompare(b[0])).at(-1);
        expect(currentOf(historyOf(seen, maxVersions))).toMatchObject({ entry: { unit }, lastSeenMs: atMs });
      }),
    );
  });

  it('is not changed by a repeated write', async () => {
    await fc.assert(
      fc.property(sightings, (seen) => {
        expect(historyOf([...seen, seen.at(-1)])).toEqual(historyOf(seen));
      }),
    );
  });
});

it('gives different entries different keys, all short enough for an index', async () => {
  const part = fc.tuple(fc.constantFrom('', 'x'.repeat(199), '长'.repeat(2000)), fc.string({ unit: 'binary-ascii' }));
  const text = part.map((parts) => parts.join(''));
  await fc.assert(
    fc.property(fc.uniqueArray(fc.tuple(text, text), { selector: JSON.stringify }), (pairs) => {
      const keys = pairs.map(([metric, scope]) => entryKey(observed({ metric, scope })));
      expect(new Set(keys).size).toBe(pairs.length);
      for (const key of keys) expect(key).toMatch(/^[ -~]{1,800}$/);
    }),
  );
});
