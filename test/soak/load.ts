import { setTimeout as sleep } from 'node:timers/promises';
import { tokenOf } from '../support/collector.ts';
import { callGrpc } from '../support/grpc.ts';
import { gauge, metricsRequest, point, postOtlp, toProtobuf } from '../support/otlp.ts';
import { pushTo, remoteWrite } from '../support/senders.ts';
import { METRIC, type Fate, type Ledger } from './ledger.ts';

/** However a run goes wrong, its load ends. */
const MAX_REQUESTS = 1_000_000;
const MAX_DURATION_MS = 40 * 60_000;
const GRPC_UNAVAILABLE = 14;

async function fateOf(answer: Promise<Response>): Promise<Fate> {
  const response = await answer;
  await response.arrayBuffer();
  return response.ok ? 'acknowledged' : 'refused';
}

function otlp(samples) {
  const points = samples.map(({ value, timeMs, labels }) => point(value, timeMs, labels));
  return toProtobuf(metricsRequest([gauge(METRIC, points)]));
}

const SENDERS = [
  (collector, dataid, samples) => fateOf(postOtlp(collector, otlp(samples), { dataid })),
  (collector, dataid, samples) => {
    const series = samples.map(({ value, timeMs, labels }) => ({
      labels: { __name__: METRIC, ...labels },
      samples: [{ value, timestamp: timeMs }],
    }));
    return fateOf(remoteWrite(collector, 1, series, { dataid }));
  },
  (collector, dataid, samples) => {
    const lines = samples.map(({ value, labels }) => `${METRIC}{pod="${labels.pod}",slot="${labels.slot}"} ${value}\n`);
    return fateOf(pushTo(collector, 'job/soak', lines.join(''), { dataid }));
  },
  async (collector, dataid, samples): Promise<Fate> => {
    const headers = { authorization: `Bearer ${tokenOf(dataid)}` };
    const { code } = await callGrpc(collector, otlp(samples), { headers });
    if (code === 0) return 'acknowledged';
    return code === GRPC_UNAVAILABLE ? 'unknown' : 'refused';
  },
];

const running = new Set<Load>();

export const stopAllLoads = () => Promise.all([...running].map((load) => load.stop()));

/** One tenant's sender: a request at a time, by each protocol in turn, each entered in the ledger. */
export class Load {
  /** Of acknowledged requests. */
  readonly latenciesMs: number[] = [];
  pauseMs: number;
  /** After so many requests all series are new. */
  requestsPerPod = 1000;
  readonly #done: Promise<void>;
  #isStopped = false;

  constructor(collector, ledger: Ledger, dataid: number, pauseMs: number) {
    this.pauseMs = pauseMs;
    running.add(this);
    this.#done = this.#run(collector, ledger, dataid);
  }

  async #run(collector, ledger: Ledger, dataid: number) {
    const endMs = performance.now() + MAX_DURATION_MS;
    for (let turn = 0; turn < MAX_REQUESTS && performance.now() < endMs && !this.#isStopped; turn++) {
      const { entry, firstValue } = ledger.open(dataid);
      const [timeMs, pod] = [Date.now(), `pod-${Math.floor(turn / this.requestsPerPod)}`];
      const samples = Array.from({ length: ledger.samplesPerRequest }, (_, slot) => ({
        value: firstValue + slot,
        timeMs,
        labels: { pod, slot: String(slot) },
      }));
      const startedMs = performance.now();
      entry.fate = await SENDERS[turn % SENDERS.length](collector, dataid, samples).catch(() => 'unknown');
      if (entry.fate === 'acknowledged') this.latenciesMs.push(performance.now() - startedMs);
      await sleep(entry.fate === 'acknowledged' ? this.pauseMs : Math.max(this.pauseMs, 50));
    }
  }

  stop() {
    this.#isStopped = true;
    running.delete(this);
    return this.#done;
  }
}
