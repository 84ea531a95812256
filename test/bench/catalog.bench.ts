/** First registration, the cost in steady ingest, and search, on SQLite and on PostgreSQL. */
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../support/eventually.ts';
import { Postgres } from '../support/postgres.ts';
import { scratchDir } from '../support/scratch.ts';
import { benchRequests, KEYS, LoadedCollector } from './catalog-load.ts';
import { measureSearch } from './catalog-search.ts';
import { startCountingSink } from './counting-sink.ts';
import { cpuSeconds, peakRssMiB } from './usage.ts';

const SEARCH_ENTRIES = 1_000_000;
const SETTLE_MS = 10_000;
/** One `announce_interval`, so that it holds one whole round of announcements. */
const STEADY_MS = 240_000;

const round = (value: number, digits = 1) => Number(value.toFixed(digits));

const isOff = (config) => config.catalog?.enabled === false;

async function allReadable({ collector }: LoadedCollector) {
  await eventually(async () => {
    assert.equal((await (await collector.fetch('/api/v1/catalog/summary')).json()).entries, KEYS);
  }, 300_000);
}

/** With the catalog off, it shows how much of the latency and memory is the metadata pipeline's. */
export async function measureRegistration(config, bodies) {
  const loaded = await LoadedCollector.start(config, bodies);
  const startMs = performance.now();
  await (isOff(config) ? sleep(SETTLE_MS) : allReadable(loaded));
  const seconds = (performance.now() - startMs) / 1000;
  await loaded.stopSending();
  const latenciesMs = loaded.latenciesMs.toSorted((a, b) => a - b);
  const row = {
    'all readable, s': isOff(config) ? '-' : round(seconds),
    'request P99, ms': round(latenciesMs[Math.floor(latenciesMs.length * 0.99)]),
    'peak RSS, MiB': round(peakRssMiB(loaded.pid)),
  };
  await loaded.collector.stop();
  return row;
}

/** The collectors run side by side, since a machine's speed drifts by more than the difference that is sought. */
export async function measureSteadyIngest(configs: Record<string, object>, bodies) {
  const all: LoadedCollector[] = [];
  for (const config of Object.values(configs)) {
    const loaded = await LoadedCollector.start(config, bodies);
    all.push(loaded);
    if (!isOff(config)) await allReadable(loaded);
  }
  await sleep(SETTLE_MS);
  const readCpu = () => all.map(({ pid }) => cpuSeconds(pid));
  const before = readCpu();
  await sleep(STEADY_MS);
  const used = readCpu().map((seconds, at) => seconds - before[at]);

  const table = {};
  for (const [at, label] of Object.keys(configs).entries()) {
    table[label] = {
      'CPU, s': round(used[at], 2),
      'more than off, %': round((used[at] / used[0] - 1) * 100),
    };
    await all[at].stopSending();
    await all[at].collector.stop();
  }
  return table;
}

export async function run() {
  const postgres = await Postgres.start({ durable: true });
  const sink = await startCountingSink();
  const remote_write = [{ url: sink.url }];
  const newPostgres = async () => ({ store: { url: await postgres.createDatabase() } });
  const newConfigs = async () => ({
    'catalog off': { remote_write, catalog: { enabled: false } },
    sqlite: { remote_write },
    postgres: { remote_write, ...(await newPostgres()) },
  });
  const bodies = benchRequests();
  try {
    console.log('First registration of 100,000 keys under 100,000 points a second (targets: 20 s, 20 ms)');
    const table = {};
    for (const [label, config] of Object.entries(await newConfigs()))
      table[label] = await measureRegistration(config, bodies);
    console.table(table);

    console.log("Four minutes of that load, in the collector's own CPU time (target: under 2% more)");
    console.table(await measureSteadyIngest(await newConfigs(), bodies));

    console.log('Search and a page of 100 among 1,000,000 entries (target: 50 ms)');
    const stores = { sqlite: { data_dir: scratchDir('catalog') }, postgres: await newPostgres() };
    console.table(await measureSearch(stores, SEARCH_ENTRIES));
  } finally {
    await sink.stop();
    await postgres.remove();
  }
}
