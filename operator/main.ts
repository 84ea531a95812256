import { once, setMaxListeners } from 'node:events';
import { hostname } from 'node:os';
import { pino } from 'pino';
import { collectDefaultMetrics, Registry } from 'prom-client';
import type { Address } from '../contract/values.ts';
import { readTokenFile } from './admin-token.ts';
import type { Context } from './context.ts';
import { Controller, type ControllerOptions } from './controller.ts';
import { hasDied, identityOf } from './identity.ts';
import { KubeClient } from './kube/client.ts';
import { loadKubeConfig } from './kube/kubeconfig.ts';
import { Election } from './kube/lease.ts';
import { OperatorMetrics } from './metrics.ts';
import { serve } from './server.ts';

export interface OperatorOptions extends Omit<ControllerOptions, 'identity'> {
  kubeconfig?: string;
  listen?: Address;
  leaderElect: boolean;
  logLevel: string;
}

/** Runs until SIGTERM or SIGINT. */
export async function runOperator(options: OperatorOptions): Promise<void> {
  if ('file' in options.adminToken) readTokenFile(options.adminToken.file);
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });
  const metrics = new OperatorMetrics(registry);
  const log = pino({ level: options.logLevel, base: null });
  const shutdown = new AbortController();
  const context: Context = {
    kube: new KubeClient(loadKubeConfig(options.kubeconfig), metrics.apiRequests),
    clock: { wallMs: () => Date.now(), steadyMs: () => performance.now() },
    signal: shutdown.signal,
    log,
    metrics,
  };
  for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, () => shutdown.abort());

  const identity = identityOf(hostname(), process.pid);
  let controller: Controller | undefined;
  function lead(term: AbortSignal): void {
    // Every loop and every request in flight listens for the end of the term.
    setMaxListeners(0, term);
    log.info({ identity }, 'leading');
    metrics.leader.set(1);
    controller = new Controller({ ...context, signal: term }, { ...options, identity });
    term.addEventListener('abort', () => {
      log.info({ identity }, 'no longer leading');
      metrics.stepDown();
      controller = undefined;
    });
  }

  const election = new Election(context, {
    namespace: options.namespace,
    leaseName: options.configMap,
    identity,
    hasDied: (holder) => hasDied(holder, hostname(), process.pid),
  });
  const server =
    options.listen && (await serve(options.listen, registry, () => controller?.synced ?? election.connected));
  log.info({ listen: server?.address(), namespaces: options.scope.namespaces }, 'operator started');

  if (options.leaderElect) {
    await election.run(lead);
  } else if (!shutdown.signal.aborted) {
    lead(shutdown.signal);
    await once(shutdown.signal, 'abort');
  }
  process.exit(0);
}
