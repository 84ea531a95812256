import type { Logger } from 'pino';
import { WorkerThread } from '../db/worker-thread.ts';
import type { Engine, EngineData, EngineEvent } from './engine.ts';

export type Call = WorkerThread<Engine>['call'];

/** The engine's worker, which starts at its first call: a collector with no rules never pays for it. */
export class EngineThread {
  readonly #start: () => WorkerThread<Engine, EngineEvent>;
  #worker: WorkerThread<Engine, EngineEvent> | undefined;
  #isStopped = false;

  constructor(data: () => EngineData, onEvent: (event: EngineEvent) => void, logger: Logger) {
    const module = new URL('./worker', import.meta.url);
    this.#start = () => new WorkerThread({ module, data, onEvent, logger, maxHeapMb: 4096 });
  }

  get isStarted(): boolean {
    return this.#worker !== undefined;
  }

  readonly call: Call = async (method, ...args) => {
    if (this.#isStopped) throw new Error('roll-ups have stopped');
    this.#worker ??= this.#start();
    return this.#worker.call(method, ...args);
  };

  async stop(): Promise<void> {
    this.#isStopped = true;
    await this.#worker?.stop();
  }
}
