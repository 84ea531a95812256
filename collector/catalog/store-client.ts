import type { Logger } from 'pino';
import type { Config } from '../../contract/config.ts';
import { isPartial, locate } from '../db/location.ts';
import { WorkerThread } from '../db/worker-thread.ts';
import type { Horizon } from './store/horizon.ts';
import type { Operations } from './store/operations.ts';

/** The main thread's side of the store: the worker, which starts at its first call, and the config that calls need. */
export class StoreClient {
  config: Config;
  readonly now: () => number;
  readonly #startWorker: () => WorkerThread<Operations>;
  #worker: WorkerThread<Operations> | undefined;
  #stopped = false;

  constructor(config: Config, logger: Logger, now: () => number) {
    this.config = config;
    this.now = now;
    const location = locate(config, 'catalog');
    const module = new URL('./worker', import.meta.url);
    this.#startWorker = () => new WorkerThread({ module, data: () => location, logger, maxHeapMb: 256 });
  }

  readonly call: WorkerThread<Operations>['call'] = async (method, ...args) => {
    if (this.#stopped) throw new Error('the catalog has stopped');
    this.#worker ??= this.#startWorker();
    return this.#worker.call(method, ...args);
  };

  get started(): boolean {
    return this.#worker !== undefined;
  }

  horizon(): Horizon {
    const { catalog, metric_metadata: metadata } = this.config;
    const nowMs = this.now();
    const since = (windowMs: number): number => nowMs - Math.min(windowMs, catalog.retention);
    // A replica with a store of its own never hears of a change that reached only the others, so it falls
    // silent as soon as a metric that it still received would have been reported again.
    const reportedWithinMs = metadata.full_report_interval + metadata.debounce_max_wait + metadata.flush_interval;
    return {
      nowMs,
      keptSinceMs: since(catalog.retention),
      contestedSinceMs: since(catalog.conflict_window),
      liveSinceMs: since(Math.min(catalog.announce_window, isPartial(this.config) ? reportedWithinMs : Infinity)),
    };
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await this.#worker?.stop();
  }
}
