import { setTimeout as sleep } from 'node:timers/promises';

const FIRST_BACKOFF_MS = 100;
const LONGEST_BACKOFF_MS = 4000;

/** Doubles with each failure in a row, with jitter. */
export function backoffMs(failures: number): number {
  return Math.min(FIRST_BACKOFF_MS * 2 ** (failures - 1), LONGEST_BACKOFF_MS) * (0.75 + Math.random() / 2);
}

/** Ends early, and without an error, when `signal` aborts. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch(() => {});
}

/** Waits for `work`, but no longer than `ms`. */
export async function atMost(ms: number, work: Promise<unknown>): Promise<void> {
  const timer = new AbortController();
  await Promise.race([work, pause(ms, timer.signal)]).finally(() => timer.abort());
}

/** Calls `visit` on each item, `width` at a time. After an error no more are begun, and the first error is thrown. */
export async function inParallel<Item>(
  width: number,
  items: Item[],
  visit: (item: Item) => Promise<void>,
): Promise<void> {
  const queue = items.values();
  const errors: unknown[] = [];
  async function work(): Promise<void> {
    for (const item of queue) {
      await visit(item).catch((error: unknown) => errors.push(error));
      if (errors.length > 0) return;
    }
  }
  await Promise.all(Array.from({ length: width }, work));
  if (errors.length > 0) throw errors[0];
}

/**
 * Runs a task at once, then whenever it is kicked, and at least every `periodMs`. Runs never overlap, and any number of
 * kicks during one lead to one more. Each run looks at the latest state, so there is no queue to go stale.
 */
export class Loop {
  #wake = new AbortController();
  #next = Promise.withResolvers<void>();

  constructor(task: () => Promise<void>, periodMs: number, signal: AbortSignal, onError: (error: unknown) => void) {
    signal.addEventListener('abort', () => this.#wake.abort(), { once: true });
    // Later, so that the task can refer to this Loop.
    queueMicrotask(() => void this.#run(task, periodMs, signal, onError));
  }

  /** Resolves when a run that began after this call has ended, well or badly. */
  kick(): Promise<void> {
    this.#wake.abort();
    return this.#next.promise;
  }

  async #run(
    task: () => Promise<void>,
    periodMs: number,
    signal: AbortSignal,
    onError: (error: unknown) => void,
  ): Promise<void> {
    for (let failures = 0; !signal.aborted;) {
      const run = this.#next;
      this.#next = Promise.withResolvers();
      this.#wake = new AbortController();
      try {
        await task();
        failures = 0;
      } catch (error) {
        failures++;
        if (!signal.aborted) onError(error);
      }
      run.resolve();
      await pause(failures > 0 ? backoffMs(failures) : periodMs, this.#wake.signal);
    }
    this.#next.resolve();
  }
}
