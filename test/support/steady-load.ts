import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from './eventually.ts';
import { gauge, metricsRequest, point } from './otlp.ts';
import type { Sink } from './sink.ts';

/** Sends numbered samples, in turn to each collector that is ready, and remembers which were acknowledged. */
export class SteadyLoad {
  readonly acknowledged: number[] = [];
  /** Answers that tell a sender to give up. */
  readonly refusals: number[] = [];
  readonly #loop: Promise<void>;
  #stopped = false;

  constructor(urls: () => string[], token: string) {
    this.#loop = this.#run(urls, token);
  }

  async #run(urls: () => string[], token: string) {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    for (let number = 1; !this.#stopped; number++) {
      await sleep(20);
      const ready = urls();
      const body = JSON.stringify(metricsRequest([gauge('steady', [point(number, Date.now())])]));
      try {
        const response = await fetch(`${ready[number % ready.length]}/v1/metrics`, { method: 'POST', headers, body });
        await response.arrayBuffer();
        if (response.ok) this.acknowledged.push(number);
        else if (response.status !== 503) this.refusals.push(response.status);
      } catch {
        // The collector has gone, and promised nothing.
      }
    }
  }

  /** Waits until ten more samples have been acknowledged. */
  async advance() {
    const wanted = this.acknowledged.length + 10;
    await eventually(() => assert.ok(this.acknowledged.length >= wanted, 'no collector takes samples'));
  }

  /** Of these samples, the ones that the sink lacks. */
  missingFrom(sink: Sink, numbers: number[]) {
    const delivered = new Set(sink.samples.filter(({ name }) => name === 'steady').map(({ value }) => value));
    return numbers.filter((number) => !delivered.has(number));
  }

  async expectAllIn(sink: Sink) {
    const numbers = [...this.acknowledged];
    await eventually(() => assert.equal(this.missingFrom(sink, numbers).length, 0, 'acknowledged samples are missing'));
    assert.deepEqual(this.refusals, []);
  }

  async stop() {
    this.#stopped = true;
    await this.#loop;
  }
}
