import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Pool } from 'undici';
import { Collector, tokenOf } from '../support/collector.ts';
import { gauge, metricsRequest, toProtobuf } from '../support/otlp.ts';
import { benchEntry } from './catalog-entries.ts';

export const KEYS = 100_000;
const POINTS_PER_REQUEST = 1000;
const REQUEST_INTERVAL_MS = 10;

/** One request for each of 100 services. No two of the 100,000 gauges share a name. */
export function benchRequests() {
  return Array.from({ length: KEYS / POINTS_PER_REQUEST }, (_, service) => {
    const gauges = Array.from({ length: POINTS_PER_REQUEST }, (_, at) => {
      const { name, description } = benchEntry(service * POINTS_PER_REQUEST + at, KEYS);
      return gauge(name, at, { description, unit: 's' });
    });
    return toProtobuf(metricsRequest(gauges, { service: `service-${service}` }));
  });
}

/** A collector with its quotas lifted, under 100 requests a second, sent whether or not the last was answered. */
export class LoadedCollector {
  readonly latenciesMs: number[] = [];
  collector!: Collector;
  #isSending = true;
  #sending!: Promise<void>;

  static async start(config, bodies: Buffer[]) {
    const loaded = new LoadedCollector();
    const metric_metadata = { max_updates: 10 * KEYS, max_updates_per_dataid: 10 * KEYS, bloom_capacity: 2 * KEYS };
    loaded.collector = await Collector.start({ metric_metadata, ...config });
    loaded.#sending = loaded.#send(bodies);
    return loaded;
  }

  async cpuSeconds() {
    return this.collector.metric('process_cpu_seconds_total');
  }

  async stopSending() {
    this.#isSending = false;
    await this.#sending;
  }

  async #send(bodies: Buffer[]) {
    const pool = new Pool(this.collector.url, { connections: 16 });
    const headers = { 'content-type': 'application/x-protobuf', authorization: `Bearer ${tokenOf(1001)}` };
    const post = async (body) => {
      const startMs = performance.now();
      const response = await pool.request({ path: '/v1/metrics', method: 'POST', headers, body });
      await response.body.dump();
      this.latenciesMs.push(performance.now() - startMs);
      return response.statusCode;
    };
    const statuses = [];
    for (let dueMs = performance.now(); this.#isSending; dueMs += REQUEST_INTERVAL_MS) {
      statuses.push(post(bodies[statuses.length % bodies.length]));
      await sleep(Math.max(0, dueMs + REQUEST_INTERVAL_MS - performance.now()));
    }
    assert.deepEqual(new Set(await Promise.all(statuses)), new Set([200]));
    await pool.close();
  }
}
