import type { Config } from '../../contract/config.ts';

/** Why no rule may run, if so: each replica would count only its own share. */
export function reasonOff({ store }: Config): string | undefined {
  if (store.replicas === 1) return undefined;
  return (
    `each of the ${store.replicas} collectors sees only its own share of the samples; ` +
    'roll-ups across collectors need kafka.brokers and a PostgreSQL store'
  );
}
