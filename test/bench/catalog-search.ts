import assert from 'node:assert/strict';
import { CatalogServer } from '../support/catalog.ts';
import { benchEntry } from './catalog-entries.ts';

const REPEATS = 9;
const PAGE_SIZE = 100;

const SEARCHES = {
  'no filter': {},
  'one letter, in most': { q: 'e' },
  'common word': { q: 'Request' },
  'common, but only at the end': { q: 'worker_' },
  'four common words': { q: 'pool lag idle pending' },
  'one name': { q: '.77777' },
  'long phrase': { q: '"time spent waiting for"' },
  'common parts, no match': { q: 'duration_cache_request' },
  'common Chinese word': { q: '耗时' },
  'rare Chinese character': { q: '鲸' },
  'rare, in another case': { q: 'GRÖSSE' },
  'word, service and type': { q: 'size', service: 'service-87', type: 'counter' },
};

/** How many entries a page should hold, by reading every one. */
function expectedLengths(count: number) {
  const searches = Object.values(SEARCHES).map(({ q = '', service, type }) => {
    const words = q.startsWith('"') ? [q.slice(1, -1)] : q.split(' ');
    const scope = service && `${service.replace('-', '%2D')}-app`;
    return { words: words.map((word) => word.toUpperCase()), scope, type, matches: 0 };
  });
  for (let index = 0; index < count; index++) {
    const entry = benchEntry(index, count);
    const text = `${entry.metric}\n${entry.name}\n${entry.description}`.toUpperCase();
    for (const search of searches) {
      const { words, scope = entry.scope, type = entry.type } = search;
      if (scope === entry.scope && type === entry.type && words.every((word) => text.includes(word))) search.matches++;
    }
  }
  return searches.map(({ matches }) => matches);
}

/** Fills one DataID with `count` entries in each store, and times the first page of each search over HTTP. */
export async function measureSearch(stores: Record<string, object>, count: number) {
  const matches = expectedLengths(count);
  const table = Object.fromEntries(Object.keys(SEARCHES).map((label, at) => [label, { matches: matches[at] }]));
  for (const [engine, store] of Object.entries(stores)) {
    const server = await CatalogServer.start(store);
    const fillStart = performance.now();
    for (let start = 0; start < count; start += 20_000) {
      await server.write(Array.from({ length: 20_000 }, (_, at) => benchEntry(start + at, count)));
    }
    console.log(`${engine}: ${count} entries written in ${((performance.now() - fillStart) / 1000).toFixed(0)} s`);

    for (const [label, parameters] of Object.entries(SEARCHES)) {
      const timesMs = [];
      for (let repeat = 0; repeat < REPEATS; repeat++) {
        const start = performance.now();
        const { entries } = await server.get('catalog', { ...parameters, limit: PAGE_SIZE });
        timesMs.push(performance.now() - start);
        assert.equal(entries.length, Math.min(PAGE_SIZE, table[label].matches), label);
      }
      timesMs.sort((a, b) => a - b);
      table[label][`${engine} median ms`] = Number(timesMs[REPEATS >>> 1].toFixed(1));
      table[label][`${engine} worst ms`] = Number(timesMs.at(-1).toFixed(1));
    }
    await server.stop();
  }
  return table;
}
