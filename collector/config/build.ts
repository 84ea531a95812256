/** From layers to a config. */
import { configSchema, type Config } from '../../contract/config.ts';
import { crossCheck, TOKEN_KEYS } from './cross-checks.ts';
import { ConfigError } from './error.ts';
import { wordIssue, type Issue } from './issues.ts';
import type { Layer } from './layer.ts';
import { locate, mergeLayers, repeatedItems } from './merge.ts';

/** Finding a line takes a search, and nobody reads further than this. */
const MAX_PROBLEMS = 100;

export interface Built {
  config: Config;
  warnings: string[];
}

/**
 * The operator cannot see the tokens of the other files. Were a clash an error, one team's policy
 * would hold up everyone's, so the token stays with the DataID that the administrator gave it.
 */
function dropTakenTokens(config: Config, withoutPolicy: Config | undefined): string[] {
  const owners = new Map<string, number>();
  const merged = new Map(config.tenants.map((tenant) => [tenant.dataid, tenant]));
  for (const tenant of withoutPolicy?.tenants ?? []) {
    const kept = new Set(TOKEN_KEYS.flatMap((key) => merged.get(tenant.dataid)?.[key] ?? []));
    for (const digest of TOKEN_KEYS.flatMap((key) => tenant[key])) {
      if (kept.has(digest)) owners.set(digest, tenant.dataid);
    }
  }

  const warnings: string[] = [];
  for (const tenant of config.tenants) {
    const isOwn = (digest: string): boolean => (owners.get(digest) ?? tenant.dataid) === tenant.dataid;
    for (const key of TOKEN_KEYS.filter((key) => !tenant[key].every(isOwn))) {
      tenant[key] = tenant[key].filter(isOwn);
      warnings.push(`ignoring a token of DataID ${tenant.dataid}, since a config file gives it to another DataID`);
    }
  }
  return warnings;
}

/** Merges and validates. Throws `ConfigError`. */
export function buildConfig(layers: readonly Layer[]): Built {
  const repeated = layers.flatMap(repeatedItems);
  if (repeated.length > 0) throw new ConfigError(...repeated.slice(0, MAX_PROBLEMS));

  const merged = mergeLayers(layers);
  const failure = (issues: Issue[]): ConfigError =>
    new ConfigError(...issues.slice(0, MAX_PROBLEMS).map(({ path, message }) => locate(layers, merged, path, message)));

  const { data: config, error } = configSchema.safeParse(merged, { error: wordIssue });
  if (error) throw failure(error.issues);

  const files = layers.filter((layer) => layer.revision === undefined);
  const warnings =
    files.length < layers.length ? dropTakenTokens(config, configSchema.safeParse(mergeLayers(files)).data) : [];
  const issues = crossCheck(config);
  if (issues.length > 0) throw failure(issues);
  return { config, warnings };
}
