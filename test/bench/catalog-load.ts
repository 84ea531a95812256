import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Pool } from 'undici';
import { Collector, tenant, tokenOf } from '../support/collector.ts';
import { postOtlp } from '../support/otlp.ts';
import { gaugeRequests, refillable } from './otlp-loads.ts';

export const KEYS = 100_000;
const WARM_UP_REQUESTS = 5;
const WARM_UP_ROUNDS = 40;
const REQUEST_INTERVAL_MS = 10;

export const benchRequests = () => gaugeRequests().map((request) => refillable(request)(1));

/** A collector with its quotas lifted, under 100 requests a second, sent whether or not the last was answered. */
export class LoadedCollector {
  readonly latenciesMs: number[] = [];
  collector!: Collector;
  #isSending = true;
  #sending!: Promise<void>;

  static async start(config, bodies: Buffer[]) {
    const loaded = new LoadedCollector();
    const metric_metadata = { max_updates: 10 * KEYS, max_updates_per_dataid: 10 * KEYS, bloom_capacity: 2 * KEYS };
    loaded.collector = await Collector.start({ metric_metadata, tenants: [tenant(1001), tenant(1002)], ...config });
    // Another tenant has been sending already, as on a collector in service, so that compiling is not what is timed.
    for (let count = 0; count < WARM_UP_REQUESTS * WARM_UP_ROUNDS; count++) {
      await postOtlp(loaded.collector, bodies[count % WARM_UP_REQUESTS], { dataid: 1002 });
    }
    loaded.#sending = loaded.#send(bodies);
    return loaded;
  }

  get pid() {
    return this.collector.process.child.pid;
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
