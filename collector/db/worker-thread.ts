import { extname } from 'node:path';
import { Worker } from 'node:worker_threads';
import type { Logger } from 'pino';
import type { Call, Reply } from './serve.ts';

const RESTART_DELAY_MS = 1000;
const YOUNG_HEAP_MB = 3;

export interface WorkerOptions<Event> {
  /** The module that calls `serve`, without its extension: `new URL('./worker', import.meta.url)`. */
  module: URL;
  /** Gives the worker's `workerData`, at each start. */
  data: () => unknown;
  logger: Logger;
  /** Past this the worker is ended and restarted. A low limit also makes V8 collect sooner. */
  maxHeapMb: number;
  onEvent?: (event: Event) => void;
}

type Arguments<Method> = Method extends (...args: infer List) => unknown ? List : never;
type Result<Method> = Method extends (...args: never[]) => infer Value ? Awaited<Value> : never;

/** A worker thread whose `Api` is called from the main thread. If it crashes, its calls fail and it is restarted. */
export class WorkerThread<Api, Event = never> {
  readonly #options: WorkerOptions<Event>;
  readonly #calls = new Map<number, PromiseWithResolvers<unknown>>();
  #nextId = 0;
  #worker: Worker | undefined;
  #restart: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(options: WorkerOptions<Event>) {
    this.#options = options;
    this.#start();
  }

  /** Arguments and result are copied by structured clone. Of an error, only the message crosses. */
  async call<Name extends keyof Api & string>(method: Name, ...args: Arguments<Api[Name]>): Promise<Result<Api[Name]>> {
    if (this.#worker === undefined) throw new Error(`the worker thread is ${this.#stopped ? 'stopped' : 'restarting'}`);
    const id = this.#nextId++;
    this.#worker.postMessage({ id, method, args } satisfies Call);
    const call = Promise.withResolvers<unknown>();
    this.#calls.set(id, call);
    return (await call.promise) as Result<Api[Name]>;
  }

  /** Ends the thread at once. Calls in flight fail. */
  async stop(): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#restart);
    await this.#worker?.terminate();
  }

  #start(): void {
    const { module, data, logger, maxHeapMb } = this.#options;
    // Sources run as .ts and the build as .js.
    const worker = new Worker(new URL(module.href + extname(import.meta.url)), {
      workerData: data(),
      resourceLimits: { maxOldGenerationSizeMb: maxHeapMb, maxYoungGenerationSizeMb: YOUNG_HEAP_MB },
    });
    worker.on('message', (reply: Reply) => this.#receive(reply));
    worker.on('error', (error) => logger.error({ err: error }, 'a worker thread crashed and will be restarted'));
    worker.on('exit', () => {
      this.#worker = undefined;
      for (const call of this.#calls.values()) call.reject(new Error('the worker thread ended before it answered'));
      this.#calls.clear();
      if (!this.#stopped) this.#restart = setTimeout(() => this.#start(), RESTART_DELAY_MS);
    });
    this.#worker = worker;
  }

  #receive(reply: Reply): void {
    if ('event' in reply) return this.#options.onEvent?.(reply.event as Event);
    const call = this.#calls.get(reply.id);
    this.#calls.delete(reply.id);
    if ('failure' in reply) call?.reject(new Error(reply.failure));
    else call?.resolve(reply.result);
  }
}
