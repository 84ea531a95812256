import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Collector } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { Kafka } from '../support/kafka.ts';
import { point, pushMetrics } from '../support/otlp.ts';
import { Postgres } from '../support/postgres.ts';
import { delta, readRollup, rule } from '../support/rollups.ts';
import { printSizing } from './cluster-sizing.ts';
import { CONNECTIONS, type Load } from './compare.ts';
import { startCountingSink } from './counting-sink.ts';
import { gaugesLoad, sdkLikeLoad } from './otlp-loads.ts';
import { ours } from './targets.ts';
import { treeCpuSeconds } from './tree-usage.ts';
import { cpuSeconds, peakRssMiB } from './usage.ts';

/** Five times as often as by default, so that a turn need not wait long for its last round. */
const stream = { persist_interval: '5s' };
const rollups = [rule('sum', { by: ['service_name', '__name__'] })];
const ROUNDS = Math.ceil(10 * Number(process.env.BENCH_SECONDS ?? 3));
const TURNS = 3;

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];
const round = (value: number, digits = 0) => Number(value.toFixed(digits));

/** One collector under one load. A turn lasts until every sample is in a written row, so put-off work counts. */
async function startTrial(load: Load, config: object, meters = {}) {
  const sink = await startCountingSink();
  // The catalog's cost is one-off, and has a benchmark of its own.
  const running = await ours({ stream, rollups, catalog: { enabled: false }, ...config }).start(sink.url);
  const { collector } = running;
  const { pid } = running.process.child;
  const turns = [];
  let rounds = 0;

  async function send() {
    const lane = async (first: number) => {
      const connection = await load.connect(running);
      for (let next = rounds + 1; next <= rounds + ROUNDS; next++) {
        for (let sender = first; sender < load.senders; sender += CONNECTIONS) await connection.send(sender, next);
      }
      await connection.close();
    };
    await Promise.all(Array.from({ length: CONNECTIONS }, (_, first) => lane(first)));
    rounds += ROUNDS;
    const sent = rounds * load.senders * load.samples;
    // Seldom, since asking costs CPU too.
    for (let tries = 0; (await collector.metric('metricmeta_rollup_matched_points_total')) < sent; tries++) {
      assert.ok(tries < 120, `rows are not being written:\n${collector.process.output}`);
      await sleep(1000);
    }
    await eventually(() => assert.ok(sink.samples() >= sent), 60_000);
  }

  async function read() {
    const all = { rows: () => collector.metric('metricmeta_rollup_written_rows_total'), ...meters };
    const values = { cpu: cpuSeconds(pid) };
    for (const [name, meter] of Object.entries(all)) values[name] = await meter();
    return values;
  }

  await send();
  await running.settled();
  return {
    async takeTurn() {
      const before = await read();
      await send();
      const millions = (ROUNDS * load.senders * load.samples) / 1e6;
      turns.push(Object.entries(await read()).map(([name, value]) => [name, (value - before[name]) / millions]));
    },
    /** Gives the medians, for a million samples. */
    async finish() {
      const outputs = await eventually(async () => {
        const series = await readRollup(collector, 'sum', { value: 'count', step: 'day' });
        const counted = series.flatMap(({ points }) => points).reduce((sum, [, count]) => sum + count, 0);
        assert.equal(counted, rounds * load.senders * load.samples);
        return series.length;
      });
      const rssMiB = peakRssMiB(pid);
      await collector.stop(process.env.PROFILE ? 'SIGTERM' : 'SIGKILL');
      await sink.stop();
      const medians = turns[0].map(([name], at) => [name, median(turns.map((turn) => turn[at][1]))]);
      return { ...Object.fromEntries(medians), rssMiB, inputsPerOutput: (load.senders * load.samples) / outputs };
    },
  };
}

async function costs(load: Load, kafka: Kafka, postgres: Postgres) {
  const { brokers, topic } = kafka.section();
  const wal = "select pg_wal_lsn_diff(pg_current_wal_lsn(), '0/0') as bytes";
  const trials = [
    await startTrial(load, {}),
    await startTrial(
      load,
      { kafka: { brokers, topic }, store: { url: await postgres.createDatabase() } },
      {
        kafkaBytes: () => kafka.storedBytes(topic),
        walBytes: async () => Number((await postgres.query(wal))[0].bytes),
        databaseCpu: () => treeCpuSeconds(postgres.process.child.pid),
      },
    ),
  ];
  for (let turn = 0; turn < TURNS; turn++) for (const trial of trials) await trial.takeTurn();
  const [single, shared] = [await trials[0].finish(), await trials[1].finish()];

  const common = ({ cpu, rows, rssMiB }) => ({
    'our CPU-s': round(cpu, 2),
    ratio: round(cpu / single.cpu, 2),
    'rows written': round(rows),
    'peak RSS MiB': round(rssMiB),
  });
  console.log(`\nFor a million samples: ${load.name}, forwarded and summed (target: a ratio of at most 1.5)`);
  console.table({
    'in process, SQLite': common(single),
    'Kafka, PostgreSQL': {
      ...common(shared),
      'Kafka MB': round(shared.kafkaBytes / 1e6, 2),
      'WAL MB': round(shared.walBytes / 1e6, 2),
      'database CPU-s': round(shared.databaseCpu, 3),
    },
  });
  return shared;
}

/** All defaults. Enough series are sent, just after the kill, that some are the dead collector's. */
async function failover(kafka: Kafka, postgres: Postgres) {
  const { brokers, topic } = kafka.section();
  const config = {
    kafka: { brokers, topic },
    store: { url: await postgres.createDatabase() },
    rollups: [rule('sum', { by: ['id'] })],
  };
  const collectors = await Promise.all([1, 2, 3].map(() => Collector.start(config)));
  await kafka.members(topic, 3);
  await sleep(6000);
  const points = Array.from({ length: 200 }, (_, id) => point(1, Date.now(), { id: String(id) }));

  const members = async () =>
    (await kafka.admin((admin) => admin.describeGroups({ groups: [topic] }))).get(topic).members;
  const before = await members();

  await collectors[2].stop('SIGKILL');
  const killedMs = performance.now();
  assert.equal((await pushMetrics(collectors[0], [delta('hits', points)])).status, 200);
  const secondsByPartition = new Map<number, number>();
  await eventually(async () => {
    const isComplete = (await readRollup(collectors[1], 'sum')).length === points.length;
    for (const { id } of await postgres.query(
      'select id from rollup_partitions where next_offset > 0',
      config.store.url,
    )) {
      if (!secondsByPartition.has(id)) secondsByPartition.set(id, (performance.now() - killedMs) / 1000);
    }
    assert.ok(isComplete);
  }, 90_000);

  // The others' partitions keep their rhythm of a round every 25 s, which has nothing to do with the death.
  const after = await members();
  const [, dead] = [...before].find(([id]) => !after.has(id));
  const { partitions } = dead.assignments.get(topic);
  const seconds = Math.max(...partitions.map((index) => secondsByPartition.get(index)));
  assert.ok(Number.isFinite(seconds));
  console.log(
    `\nA killed owner's ${partitions.length} partitions have new rows after ${round(seconds, 1)} s (target: 15 s)`,
  );
  await Promise.all(collectors.map((collector) => collector.stop()));
}

export async function run() {
  const [kafka, postgres] = await Promise.all([Kafka.start(), Postgres.start({ durable: true })]);
  const counters = await costs(sdkLikeLoad('counters', { counters: 50, histograms: 0 }), kafka, postgres);
  const gauges = await costs(gaugesLoad('gauges'), kafka, postgres);
  await failover(kafka, postgres);
  printSizing({ counters, gauges });
  await postgres.remove();
}
