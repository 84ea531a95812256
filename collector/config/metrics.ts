import { Counter, Gauge, type Registry } from 'prom-client';
import type { ConfigStatus } from '../../contract/admin.ts';

/** Registers gauges that mirror `status`, and returns the counter of reloads. */
export function registerConfigMetrics(registry: Registry, status: () => ConfigStatus): Counter<'result'> {
  const registers = [registry];
  function gauge(name: string, help: string, value: (status: ConfigStatus) => number): void {
    new Gauge({
      name: `metricmeta_config_${name}`,
      help,
      registers,
      collect() {
        this.set(value(status()));
      },
    });
  }
  gauge('reload_success', '1 if the config files on disk are in force, else 0.', ({ error }) => Number(!error));
  gauge('loaded_timestamp_seconds', 'When the config in force was loaded.', (now) => Date.parse(now.loaded_at) / 1000);
  gauge('policy_revision', 'Revision of the policy in force; 0 without one.', ({ revision }) => revision);
  gauge('restart_required', 'Keys whose new value waits for a restart.', (now) => now.restart_required.length);

  const reloads = new Counter({
    name: 'metricmeta_config_reloads_total',
    help: 'Changed configs, by whether they were put in force.',
    labelNames: ['result'],
    registers,
  });
  for (const result of ['success', 'failure']) reloads.inc({ result }, 0);
  return reloads;
}
