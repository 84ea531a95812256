import type { WorkerThread } from '../../db/worker-thread.ts';
import type { AlarmMetrics } from './metrics.ts';
import type { Operations } from './store/operations.ts';

/** What the parts on the main thread share. */
export interface Context {
  /** Runs one of the store's operations in its worker. */
  call: WorkerThread<Operations>['call'];
  now: () => number;
  metrics: AlarmMetrics;
  /** Logs each `topic` once in a while, however often it comes up. */
  warn: (topic: string, fields: object) => void;
}
