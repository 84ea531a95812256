/** Calls every collector for each Clean and purge, and remembers who has answered. */
import { failuresOf, type Context } from './context.ts';
import { audienceOf, type Errand } from './decide/errands.ts';
import type { Fleet } from './fleet.ts';
import { inParallel } from './loop.ts';

const CALL_TIMEOUT_MS = 60_000;

interface Progress {
  /** UIDs of the Pods that have answered. */
  answered: Set<string>;
  done: boolean;
}

export class ErrandRunner {
  readonly #context: Context;
  readonly #fleet: Fleet;
  #progress = new Map<string, Progress>();

  constructor(context: Context, fleet: Fleet) {
    this.#context = context;
    this.#fleet = fleet;
  }

  readonly isDone = (key: string): boolean => this.#progress.get(key)?.done ?? false;

  /** Takes each errand as far as it can go now, and forgets any others. `onDone` is called for each that it ends. */
  async advance(errands: Errand[], onDone: () => void): Promise<void> {
    const last = this.#progress;
    this.#progress = new Map(errands.map(({ key }) => [key, last.get(key) ?? { answered: new Set(), done: false }]));
    await inParallel(4, errands, async (errand) => {
      const progress = this.#progress.get(errand.key)!;
      if (progress.done || !this.#fleet.surveyed) return;
      const audience = audienceOf(errand, this.#fleet.collectors, this.#fleet.revision);
      const calls = audience
        .filter(({ pod }) => !progress.answered.has(pod.uid))
        .map(async (collector) => {
          await collector.call('POST', errand.call.route, errand.call.body, CALL_TIMEOUT_MS);
          progress.answered.add(collector.pod.uid);
        });
      await Promise.all(calls.map((call) => call.catch(failuresOf(this.#context, 'collector'))));
      progress.done = audience.length > 0 && audience.every(({ pod }) => progress.answered.has(pod.uid));
      if (progress.done) onDone();
    });
  }
}
