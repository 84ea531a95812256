/** Rules that span several entries of a merged config. */
import type { Config } from '../../contract/config.ts';
import { tokenDigest } from '../../contract/tokens.ts';
import type { Issue } from './issues.ts';

export const TOKEN_KEYS = ['token_sha256', 'read_token_sha256'] as const;

const EMPTY_TOKEN = tokenDigest('');

function* tokenIssues({ tenants }: Config): Generator<Issue> {
  const owners = new Map<string, number>();
  for (const [index, tenant] of tenants.entries()) {
    for (const key of TOKEN_KEYS) {
      for (const [position, digest] of tenant[key].entries()) {
        const path = ['tenants', index, key, position];
        const owner = owners.get(digest) ?? tenant.dataid;
        owners.set(digest, owner);
        if (owner !== tenant.dataid) yield { path, message: `this token already belongs to DataID ${owner}` };
        if (digest === EMPTY_TOKEN) yield { path, message: 'this is the digest of an empty token' };
      }
    }
  }
}

function* backendIssues({ remote_write: backends }: Config): Generator<Issue> {
  for (const [index, backend] of backends.entries()) {
    const at = (key: string, message: string): Issue => ({ path: ['remote_write', index, key], message });
    if (backend.name === undefined && backends.length > 1) {
      yield at('name', 'is required once there are two backends; one that had no name keeps its backlog as `default`');
    } else if (backends.findIndex(({ name }) => name === backend.name) < index) {
      yield at('name', 'another backend has this name');
    }
    if (backend.min_backoff > backend.max_backoff) yield at('min_backoff', 'must not be longer than max_backoff');
    if (backend.tenant_header === undefined && Object.keys(backend.tenant_names).length > 0) {
      yield at('tenant_names', 'has no effect without tenant_header');
    }
  }
}

function* listenIssues({ listen }: Config): Generator<Issue> {
  const users = new Map<string, string>();
  for (const [name, address] of Object.entries(listen)) {
    if (address === undefined || address.port === 0) continue;
    const other = users.get(`${address.host}:${address.port}`);
    if (other) yield { path: ['listen', name], message: `listen.${other} has the same address` };
    users.set(`${address.host}:${address.port}`, name);
  }
}

export function crossCheck(config: Config): Issue[] {
  return [...tokenIssues(config), ...backendIssues(config), ...listenIssues(config)];
}
