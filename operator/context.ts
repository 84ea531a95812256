import type { Logger } from 'pino';
import type { KubeClient } from './kube/client.ts';
import type { OperatorMetrics } from './metrics.ts';

export interface Clock {
  /** For times that others read. */
  wallMs(): number;
  /** For intervals. */
  steadyMs(): number;
}

/** What every part of the shell is given. */
export interface Context {
  kube: KubeClient;
  log: Logger;
  metrics: OperatorMetrics;
  clock: Clock;
  /** Aborts when the part must stop: at shutdown, or when the Lease is lost. */
  signal: AbortSignal;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A handler that counts and logs the failures of a task that will be tried again. */
export function failuresOf({ log, metrics }: Context, task: string): (error: unknown) => void {
  return (error) => {
    metrics.errors.inc({ task });
    log.warn({ task }, messageOf(error));
  };
}
