/** The worker's end of a `WorkerThread`. */
import { parentPort } from 'node:worker_threads';

export interface Call {
  id: number;
  method: string;
  args: unknown[];
}

export type Reply = { id: number; result: unknown } | { id: number; failure: string } | { event: unknown };

/** A refused connection to a name with several addresses is an AggregateError, whose own message is empty. */
function describe(error: unknown): string {
  if (error instanceof AggregateError) return error.errors.map(describe).join('; ');
  return error instanceof Error ? error.message : String(error);
}

/** Answers the main thread's calls with the methods of `api`. Calls overlap wherever a method awaits. */
export function serve(api: object): void {
  const port = parentPort!;
  const methods = api as Record<string, (...args: unknown[]) => unknown>;
  async function answer({ id, method, args }: Call): Promise<void> {
    try {
      port.postMessage({ id, result: await methods[method]!(...args) } satisfies Reply);
    } catch (error) {
      port.postMessage({ id, failure: describe(error) } satisfies Reply);
    }
  }
  port.on('message', (call: Call) => void answer(call));
}

/** Hands `event` to the main thread's `onEvent`. */
export function emit(event: unknown): void {
  parentPort!.postMessage({ event } satisfies Reply);
}
