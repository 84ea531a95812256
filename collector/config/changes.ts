/** What going from one config to another would mean. */
import { isDeepStrictEqual } from 'node:util';
import { backendName } from '../../contract/backend.ts';
import type { Config } from '../../contract/config.ts';
import { TOKEN_KEYS } from './cross-checks.ts';
import type { Fields } from './shape.ts';

const FIXED_AT_START = ['listen', 'data_dir', 'store', 'kafka'];

/** Gives `next` the running values of keys that are read only at the start, and names those that differ. */
export function holdFixedKeys(running: Config, next: Config): { config: Config; restartRequired: string[] } {
  const { replicas } = next.store;
  const before: Fields = { ...running, store: { ...running.store, replicas } };
  const after: Fields = next;
  const restartRequired = FIXED_AT_START.filter((key) => !isDeepStrictEqual(before[key], after[key]));
  // A listener can change its certificate, but not start or stop speaking TLS.
  if ((running.tls === undefined) !== (next.tls === undefined)) restartRequired.push('tls');
  const held = Object.fromEntries(restartRequired.map((key) => [key, before[key]]));
  return { config: { ...next, ...held }, restartRequired };
}

function holdings(config: Config): Set<string> {
  return new Set([
    ...config.remote_write.map((backend) => `backend ${backendName(backend)} ${backend.url}`),
    ...config.tenants.flatMap((tenant) => [`tenant ${tenant.dataid}`, ...TOKEN_KEYS.flatMap((key) => tenant[key])]),
    ...(config.anonymous_dataid === undefined ? [] : ['anonymous']),
  ]);
}

/** Whether a tenant, a token or a backend would go: the harm that a half-written file could do. */
export function takesAway(running: Config, next: Config): boolean {
  return !holdings(running).isSubsetOf(holdings(next));
}
