/** First registration, the cost in steady ingest, and search, on SQLite and on PostgreSQL. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../support/eventually.ts';
import { Postgres } from '../support/postgres.ts';
import { scratchDir } from '../support/scratch.ts';
import { benchRequests, KEYS, LoadedCollector } from './catalog-load.ts';
import { measureSearch } from './catalog-search.ts';

const SEARCH_ENTRIES = 1_000_000;
const SETTLE_MS = 10_000;
/** One `announce_interval`, so that it holds one whole round of announcements. */
const STEADY_MS = 240_000;
const MIB = 2 ** 20;

const round = (value: number, digits = 1) => Number(value.toFixed(digits));

async function allReadable({ collector }: LoadedCollector) {
  await eventually(async () => {
    assert.equal((await (await collector.fetch('/api/v1/catalog/summary')).json()).entries, KEYS);
  }, 300_000);
}

export async function measureRegistration(config, bodies) {
  const loaded = await LoadedCollector.start(config, bodies);
  const startMs = performance.now();
  await allReadable(loaded);
  const seconds = (performance.now() - startMs) / 1000;
  await loaded.stopSending();
  const rssBytes = await loaded.collector.metric('process_resident_memory_bytes');
  const { entries } = await (await loaded.collector.fetch(`/api/v1/catalog?q=.${KEYS - 1}`)).json();
  assert.equal(entries.length, 1);
  await loaded.collector.stop();

  const latenciesMs = loaded.latenciesMs.toSorted((a, b) => a - b);
  return {
    'all readable, s': round(seconds),
    'request P99, ms': round(latenciesMs[Math.floor(latenciesMs.length * 0.99)]),
    'RSS, MiB': round(rssBytes / MIB),
  };
}

/** The collectors run side by side, since a machine's speed drifts by more than the difference that is sought. */
export async function measureSteadyIngest(configs: Record<string, object>, bodies) {
  const all: LoadedCollector[] = [];
  for (const config of Object.values(configs)) {
    const loaded = await LoadedCollector.start(config, bodies);
    all.push(loaded);
    if (config.catalog?.enabled !== false) await allReadable(loaded);
  }
  await sleep(SETTLE_MS);
  const readCpu = () => Promise.all(all.map((loaded) => loaded.cpuSeconds()));
  const before = await readCpu();
  await sleep(STEADY_MS);
  const used = (await readCpu()).map((seconds, at) => seconds - before[at]);

  const table = {};
  for (const [at, label] of Object.keys(configs).entries()) {
    table[label] = {
      'CPU, s': round(used[at], 2),
      'more than off, %': round((used[at] / used[0] - 1) * 100),
      'RSS, MiB': round((await all[at].collector.metric('process_resident_memory_bytes')) / MIB),
    };
    await all[at].stopSending();
    await all[at].collector.stop();
  }
  return table;
}

export async function run() {
  const postgres = await Postgres.start({ durable: true });
  const backend = createServer((request, response) => request.resume().on('end', () => response.writeHead(204).end()));
  await once(backend.listen(0, '127.0.0.1'), 'listening');
  const remote_write = [{ url: `http://127.0.0.1:${backend.address().port}/` }];
  const newPostgres = async () => ({ store: { url: await postgres.createDatabase() } });
  const bodies = benchRequests();
  try {
    console.log('First registration of 100,000 keys under 100,000 points a second (targets: 20 s, 20 ms)');
    console.table({
      sqlite: await measureRegistration({ remote_write }, bodies),
      postgres: await measureRegistration({ remote_write, ...(await newPostgres()) }, bodies),
    });

    console.log("Four minutes of that load, in the collector's own CPU time (target: under 2% more)");
    const configs = {
      'catalog off': { remote_write, catalog: { enabled: false } },
      sqlite: { remote_write },
      postgres: { remote_write, ...(await newPostgres()) },
    };
    console.table(await measureSteadyIngest(configs, bodies));

    console.log('Search and a page of 100 among 1,000,000 entries (target: 50 ms)');
    const stores = { sqlite: { data_dir: scratchDir('catalog') }, postgres: await newPostgres() };
    console.table(await measureSearch(stores, SEARCH_ENTRIES));
  } finally {
    backend.close().closeAllConnections();
    await postgres.remove();
  }
}
