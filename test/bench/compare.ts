/** Runs programs in turn under the same load, and checks at the sink that every sample arrived. */
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from 'undici';
import { eventually } from '../support/eventually.ts';
import { startCountingSink } from './counting-sink.ts';
import { AUTHORIZATION, type Running, type Target } from './targets.ts';
import { cpuSeconds, peakRssMiB } from './usage.ts';

export const CONNECTIONS = 8;
const TURN_SECONDS = Number(process.env.BENCH_SECONDS ?? 3);
/** V8 goes on compiling for some 20,000 requests. */
const WARM_UP_SECONDS = 2 * TURN_SECONDS;
const TURNS = 3;

export interface Connection {
  /** Sends the next request of one sender, and throws unless it was accepted. */
  send(sender: number, round: number): Promise<unknown>;
  close(): unknown;
}

export interface Load {
  name: string;
  /** The pods or services that take turns. Each keeps to one connection, so its requests stay in order. */
  senders: number;
  /** The samples in a request, by which rates are counted. */
  samples: number;
  /** How many of a request's samples reach the sink from this program, if not `samples`. */
  forwarded?: (running: Running) => number;
  /** Paces the load. Otherwise each connection sends as soon as it has its answer. */
  requestsPerSecond?: number;
  connect(running: Running): Connection | Promise<Connection>;
}

/** A `connect` for HTTP. `body` must give new values and times in each round. */
export function overHttp({ path, vmagentPath = path, headers, body }): Load['connect'] {
  return ({ url, collector }) => {
    const client = new Client(url);
    return {
      async send(sender, round) {
        const answer = await client.request({
          method: 'POST',
          path: collector ? path : vmagentPath,
          headers: { ...AUTHORIZATION, ...(typeof headers === 'function' ? headers(sender) : headers) },
          body: body(sender, round),
        });
        const text = await answer.body.text();
        assert.ok(answer.statusCode < 300, `${answer.statusCode} ${text}`);
      },
      close: () => client.close(),
    };
  };
}

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

class Trial {
  readonly #load: Load;
  readonly #rounds: number[];
  readonly #turns = [];
  #requests = 0;
  #sink;
  running: Running;

  constructor(load: Load) {
    this.#load = load;
    this.#rounds = Array.from({ length: load.senders }, () => 0);
  }

  async start(target: Target) {
    this.#sink = await startCountingSink();
    this.running = await target.start(this.#sink.url);
    await this.#drive(WARM_UP_SECONDS);
    await this.running.settled?.();
    await this.#drive(WARM_UP_SECONDS / 2);
  }

  /** A turn lasts until the sink has everything, so work that a program puts off is counted too. */
  async takeTurn() {
    const { pid } = this.running.process.child;
    const before = { cpu: cpuSeconds(pid), bytes: this.#sink.bytes(), delivered: this.#sink.samples() };
    const latencies = (await this.#drive(TURN_SECONDS)).sort((a, b) => a - b);
    const cpu = cpuSeconds(pid) - before.cpu;
    this.#turns.push({
      rate: (latencies.length * this.#load.samples) / cpu,
      p99Ms: latencies[Math.floor(latencies.length * 0.99)],
      bytesPerSample: (this.#sink.bytes() - before.bytes) / (this.#sink.samples() - before.delivered),
    });
  }

  async #drive(seconds: number) {
    const { senders, samples, requestsPerSecond, forwarded } = this.#load;
    const lanes = Math.min(CONNECTIONS, senders);
    const startMs = performance.now();
    const latencies: number[] = [];
    let scheduled = 0;
    const work = async (lane: number) => {
      const connection = await this.#load.connect(this.running);
      for (
        let sender = lane;
        performance.now() < startMs + seconds * 1000;
        sender = sender + lanes < senders ? sender + lanes : lane
      ) {
        if (requestsPerSecond)
          await sleep(Math.max(0, startMs + (scheduled++ * 1000) / requestsPerSecond - performance.now()));
        const sentMs = performance.now();
        await connection.send(sender, ++this.#rounds[sender]);
        latencies.push(performance.now() - sentMs);
      }
      await connection.close();
    };
    await Promise.all(Array.from({ length: lanes }, (_, lane) => work(lane)));
    this.#requests += latencies.length;
    const expected = this.running.forwardsNothing ? 0 : this.#requests * (forwarded?.(this.running) ?? samples);
    await eventually(
      () => assert.equal(this.#sink.samples(), expected, `the sink has ${this.#sink.samples()} of ${expected} samples`),
      60_000,
    );
    return latencies;
  }

  async finish() {
    const of = (key: string) => median(this.#turns.map((turn) => turn[key]));
    const result = {
      rate: of('rate'),
      p99Ms: of('p99Ms'),
      bytesPerSample: of('bytesPerSample'),
      rssMiB: peakRssMiB(this.running.process.child.pid),
    };
    await this.running.process.stop(process.env.PROFILE ? 'SIGTERM' : 'SIGKILL');
    await this.#sink.stop();
    return result;
  }
}

/** Prints and returns each target's medians over alternating turns. Ratios are the first target's over each other's. */
export async function compare(load: Load, targets: Target[]) {
  const trials = targets.map(() => new Trial(load));
  for (const [index, trial] of trials.entries()) await trial.start(targets[index]);
  for (let turn = 0; turn < TURNS; turn++) for (const trial of trials) await trial.takeTurn();
  const results = await Promise.all(trials.map((trial) => trial.finish()));

  const round = (value: number, digits = 0) => Number(value.toFixed(digits));
  const rows = results.map(({ rate, p99Ms, rssMiB, bytesPerSample }, index) => ({
    'samples/CPU-s': round(rate / 1000) * 1000,
    'P99 ms': round(p99Ms, 1),
    'peak RSS MiB': round(rssMiB),
    'bytes/sample': round(bytesPerSample, 1),
    ...(index > 0 && {
      'rate ratio': round(results[0].rate / rate, 2),
      'bytes ratio': round(results[0].bytesPerSample / bytesPerSample, 2),
    }),
  }));
  console.log(`\n${load.name} (${load.samples} samples a request)`);
  console.table(Object.fromEntries(rows.map((row, index) => [targets[index].name, row])));
  return results;
}
