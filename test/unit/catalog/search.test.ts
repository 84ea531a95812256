import * as fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { CatalogServer, observed } from '../../support/catalog.ts';
import { eventually } from '../../support/eventually.ts';
import { bothStores } from '../../support/stores.ts';

const LETTERS = Array.from('aaabbcdé_% 请求耗😀');
const DAY_MS = 86_400_000;

const text = (minLength, maxLength) =>
  fc.string({ unit: fc.constantFrom(...LETTERS), minLength, maxLength, size: 'max' });

const DESCRIPTIONS = await fc.sample(text(0, 14), { numRuns: 9000 });

const LANGUAGES = [
  ['Größe der Warteschlange', 'GRÖSSE'],
  ['Время ОТВЕТА', 'ответ'],
  ['ΧΡΌΝΟΣ ΑΝΑΜΟΝΉΣ', 'χρόνος'],
  ['İSTEK sayısı', 'istek SAYISI'],
  ['订单数量', '单'],
  ['ﾘｸｴｽﾄ数 ＣＰＵ', 'リクエスト cpu'],
  ['요청 지연 시간', '지연'],
  ['Dure\u0301e\u00a0totale', '"durée totale"'],
];

describe.each(bothStores())('search in $engine', ({ create }) => {
  let server;
  // Two segments and an unindexed rest; a third of the entries are old enough to expire later.
  let entries = DESCRIPTIONS.map((description, at) =>
    observed({
      metric: `m${(at * 7919) % 9000}`,
      description,
      service: `s${at % 3}`,
      type: at % 5 === 0 ? 'counter' : 'gauge',
      observedAtMs: Date.now() - (at < 3500 ? 80 * DAY_MS : 1000),
    }),
  );
  beforeAll(async () => {
    server = await CatalogServer.start(await create());
    await server.write(entries);
  });
  afterAll(() => server.stop());

  const filters = fc.record(
    { q: text(1, 6), service: fc.constantFrom('s1', 'S1'), type: fc.constant('counter') },
    { requiredKeys: ['q'] },
  );
  const agreesWithAScan = () =>
    fc.assert(
      fc.asyncProperty(filters, fc.constantFrom(333, 1000), async ({ q, service, type }, limit) => {
        const want = entries.filter(
          (entry) =>
            q.split(' ').every((word) => entry.description.includes(word)) &&
            entry.scope.startsWith(service ?? '') &&
            entry.type === (type ?? entry.type),
        );
        const found = await server.entries({ q: q.toUpperCase(), service: service ?? '', type: type ?? '', limit });
        expect(found.map(({ __metric }) => __metric).sort()).toEqual(want.map(({ metric }) => metric).sort());
      }),
      { numRuns: 40 },
    );

  it('finds each match once, over all pages', agreesWithAScan);

  it('sorts a modest number of matches by metric', async () => {
    const found = (await server.entries({ q: 'm77', limit: 7 })).map(({ __metric }) => __metric);
    expect(found).toHaveLength(111);
    expect(found).toEqual(found.toSorted());
  });

  it('follows edits, expiry and the compaction that they lead to', async () => {
    const edit = (entry) => ({ ...entry, description: `${entry.description}cd`, observedAtMs: Date.now() });
    entries = entries.map((entry, at) => (at >= 3500 && at % 4 === 0 ? edit(entry) : entry));
    await server.write(entries);
    server.configure({ catalog: { retention: '70d' } });
    entries = entries.slice(3500);
    await eventually(() => expect(server.catalog.status(1001).entries).toBe(entries.length));
    await eventually(agreesWithAScan);
    expect(await server.metric('failures_total')).toBe(0);
  });

  it('ignores case and width in any language, in segments that long descriptions cut short', async () => {
    const noise = (at) =>
      String.fromCodePoint(...Array.from({ length: 150 }, (_, n) => 0x3400 + ((at * n * n) % 6000)));
    const filler = Array.from({ length: 4200 }, (_, at) => ({ metric: `f${at}`, description: noise(at) }));
    const samples = LANGUAGES.map(([description], at) => ({ metric: `a${at}`, description }));
    await server.write([...samples, ...filler].map((fields) => observed({ dataid: 1002, ...fields })));
    for (const [description, q] of LANGUAGES) {
      expect((await server.entries({ q }, 1002)).map(({ __description }) => __description)).toEqual([description]);
    }
    expect(await server.entries({ q: 'F' }, 1002)).toHaveLength(filler.length);
  });
});
