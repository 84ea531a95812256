import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { sumOfMetric } from '../support/collector.ts';
import { writeFiles } from '../support/config.ts';
import { eventually } from '../support/eventually.ts';
import { point, pushMetrics } from '../support/otlp.ts';
import { delta, readRollup, rule } from '../support/rollups.ts';
import { CONNECTIONS, type Load } from './compare.ts';
import { startCountingSink } from './counting-sink.ts';
import { gaugesLoad, sdkLikeLoad } from './otlp-loads.ts';
import { benchQueries } from './rollup-queries.ts';
import { benchRules } from './rollup-rules.ts';
import { ours, vmagent, type Running, type Target } from './targets.ts';
import { cpuSeconds, peakRssMiB } from './usage.ts';

/** Five times as often as by default, so that a turn need not wait long for its last round. */
const stream = { persist_interval: '5s' };
const SCALE = Number(process.env.BENCH_SECONDS ?? 3) / 3;
const TURNS = 3;

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];
const thousands = (value: number) => Math.round(value / 1000) * 1000;

/** One program under one load. A turn lasts until every sample is in a written row, so put-off work counts. */
class Trial {
  readonly #load: Load;
  readonly #rates: number[] = [];
  #sink;
  running: Running;
  rounds = 0;
  marks = 0;

  static async start(target: Target, load: Load) {
    const trial = new Trial(load);
    trial.#sink = await startCountingSink();
    trial.running = await target.start(trial.#sink.url);
    return trial;
  }

  constructor(load: Load) {
    this.#load = load;
  }

  get pid() {
    return this.running.process.child.pid;
  }

  get rate() {
    return median(this.#rates);
  }

  /** Every sender sends this many times. */
  async send(rounds: number) {
    const { senders } = this.#load;
    const lane = async (first: number) => {
      const connection = await this.#load.connect(this.running);
      for (let round = this.rounds + 1; round <= this.rounds + rounds; round++) {
        for (let sender = first; sender < senders; sender += CONNECTIONS) await connection.send(sender, round);
      }
      await connection.close();
    };
    await Promise.all(Array.from({ length: CONNECTIONS }, (_, first) => lane(first)));
    this.rounds += rounds;
    if (this.running.collector) await this.#awaitRows(this.running.collector);
    const expected = this.rounds * senders * (this.#load.forwarded?.(this.running) ?? this.#load.samples);
    await eventually(() => assert.ok(this.#sink.samples() >= expected), 60_000);
  }

  /** Sends a mark and waits for its row. The metrics page would tell too, but costs more than what is measured. */
  async #awaitRows(collector) {
    const service = `mark-${this.rounds}`;
    await pushMetrics(collector, [delta('mark', [point(1, Date.now())])], { service });
    this.marks++;
    while ((await readRollup(collector, 'sum', { label: `service_name=${service}` })).length === 0) await sleep(500);
  }

  async takeTurn(rounds: number) {
    const before = cpuSeconds(this.pid);
    await this.send(rounds);
    this.#rates.push((rounds * this.#load.senders * this.#load.samples) / (cpuSeconds(this.pid) - before));
  }

  async stop() {
    await this.running.process.stop(process.env.PROFILE ? 'SIGTERM' : 'SIGKILL');
    await this.#sink.stop();
  }
}

async function pointsInRows({ running, marks }: Trial) {
  const series = await readRollup(running.collector, 'sum', { value: 'count', step: 'day' });
  return series.flatMap(({ points }) => points).reduce((sum, [, count]) => sum + count, -marks);
}

/** Both programs keep metrics apart, as vmagent always does, and export the sums. */
async function sumByService(raw: Load, output: string, fields = {}) {
  const load = fields.drop_raw
    ? { ...raw, name: `${raw.name}, dropped`, forwarded: () => 0 }
    : { ...raw, name: `${raw.name}, forwarded` };
  const rollups = [rule('sum', { by: ['service_name', '__name__'], export: ['remote_write'], ...fields })];
  const [file] = writeFiles({ 'aggr.yaml': [{ interval: '1m', by: ['service.name'], outputs: [output] }] });
  const targets = [
    ours({ stream, rollups }),
    vmagent([`-streamAggr.config=${file}`, `-streamAggr.keepInput=${!fields.drop_raw}`]),
  ];
  const rounds = 2 * Math.ceil(15 * SCALE);
  const trials = [];
  for (const target of targets) trials.push(await Trial.start(target, load));
  for (const trial of trials) await trial.send(rounds / 2).then(() => trial.running.settled?.());
  for (let turn = 0; turn < TURNS; turn++) for (const trial of trials) await trial.takeTurn(rounds);

  const sent = trials[0].rounds * load.senders * load.samples;
  const rssMiB = trials.map(({ pid }) => Math.round(peakRssMiB(pid)));
  assert.equal(await pointsInRows(trials[0]), sent);
  await eventually(async () => {
    const page = await (await fetch(`${trials[1].running.url}/metrics`)).text();
    assert.equal(sumOfMetric(page, 'vm_streamaggr_matched_samples_total'), sent);
  });
  const rows = trials.map((trial, index) => [
    targets[index].name,
    {
      'samples/CPU-s': thousands(trial.rate),
      'peak RSS MiB': rssMiB[index],
      ratio: Number((trials[0].rate / trial.rate).toFixed(2)),
    },
  ]);
  console.log(`\nA sum by service over 100,000 series: ${load.name} (target: 1.5 × vmagent)`);
  console.table(Object.fromEntries(rows));
  for (const trial of trials) await trial.stop();
}

const counters = (pods: number) => sdkLikeLoad('counters', { pods, counters: 50, histograms: 0 });

/** Memory is the rise in peak RSS over the same collector, under the same number of requests, with 100,000 series. */
async function millionInputs() {
  const measure = async (pods: number) => {
    const trial = await Trial.start(ours({ stream, rollups: [rule('sum', { by: ['service_name'] })] }), counters(pods));
    await trial.send(4000 / pods);
    assert.equal(await pointsInRows(trial), 4_000_000);
    const rssMiB = peakRssMiB(trial.pid);
    const page = await trial.running.collector.metricsPage();
    const rounds = sumOfMetric(page, 'metricmeta_rollup_round_seconds_count', { phase: 'execute' });
    const result = { rssMiB, roundSeconds: sumOfMetric(page, 'metricmeta_rollup_round_seconds_sum') / rounds };
    await trial.stop();
    return result;
  };
  const [few, many] = [await measure(100), await measure(1000)];
  const bytes = Math.round(((many.rssMiB - few.rssMiB) * 2 ** 20) / 900_000);
  console.log(
    `\n1,000,000 input series: ${bytes} bytes each (target: under 300), ${Math.round(many.rssMiB)} MiB in all;`,
  );
  console.log(`a round takes ${many.roundSeconds.toFixed(2)} s on average (target: inside its period of 25 s)`);
}

/** PART=counters, gauges, inputs, rules or queries runs just that part. */
export async function run() {
  const parts = {
    async counters() {
      await sumByService(counters(100), 'increase');
      await sumByService(counters(100), 'increase', { drop_raw: true });
    },
    gauges: () => sumByService(gaugesLoad(), 'sum_samples', { function: 'sum' }),
    inputs: millionInputs,
    rules: benchRules,
    queries: benchQueries,
  };
  for (const [name, part] of Object.entries(parts)) if ((process.env.PART ?? name) === name) await part();
}
