/** The forms in which a policy can appear in the collectors' file, and the room that each takes. */
import { compact, toConfig } from '../../contract/policy-fields.ts';
import type { PolicySpec } from '../../contract/policy.ts';
import { tenantSchema } from '../../contract/tenant.ts';
import { lowest, underCeilings, type Ceilings } from './defaults.ts';
import type { Claim } from './ledger.ts';
import { flowYaml, type SharedSettings, type Tenant } from './policy-file.ts';
import { digestLists, type Token } from './tokens.ts';

/** All that is stored for one DataID. */
export interface Entry {
  claim: Claim;
  tenant?: Tenant;
}

const SWITCHES_AND_LIMITS_BYTES = 160;
const CLAIM_BYTES = 128;
const CLAIMED_TOKEN_BYTES = 80;

/** Each plan goes over every policy, nearly all of them unchanged. Specs and tenants are never edited in place. */
const wantedTenants = new WeakMap<PolicySpec, { digests: string; tenant: Tenant }>();
const bytesInFile = new WeakMap<Tenant, number>();

/** An upper bound for either ConfigMap. Switches and limits are paid for in advance, so that they always fit. */
export function entryBytes(entry: Entry | undefined): number {
  if (entry === undefined) return 0;
  const { claim, tenant } = entry;
  const inLedger = CLAIM_BYTES + claim.namespace.length + CLAIMED_TOKEN_BYTES * Object.keys(claim.tokens ?? {}).length;
  if (tenant === undefined) return inLedger;
  if (!bytesInFile.has(tenant)) {
    const rest = { ...tenant, suspend: undefined, blocked: undefined, limits: undefined };
    bytesInFile.set(tenant, Buffer.byteLength(flowYaml(rest)) + SWITCHES_AND_LIMITS_BYTES);
  }
  return Math.max(inLedger, bytesInFile.get(tenant)!);
}

function withTokens(claim: Claim, tokens: Token[]): Claim {
  return { ...claim, tokens: Object.fromEntries(tokens.map((token) => [token.source, token.digest])) };
}

export function entryOf(claim: Claim, settings: Tenant, tokens: Token[]): Entry {
  return {
    claim: withTokens(claim, tokens),
    tenant: compact(tenantSchema, { ...settings, ...digestLists(tokens) }),
  };
}

/** The policy as it stands. */
export function wantedEntry(claim: Claim, spec: PolicySpec, tokens: Token[]): Entry {
  const digests = tokens.map(({ digest, writes }) => `${writes}${digest}`).join();
  const known = wantedTenants.get(spec);
  if (known?.digests === digests) return { claim: withTokens(claim, tokens), tenant: known.tenant };
  const entry = entryOf(claim, toConfig(tenantSchema, spec), tokens);
  wantedTenants.set(spec, { digests, tenant: entry.tenant! });
  return entry;
}

/** The last accepted settings, with each switch and limit of a refused edit that stops more than they do. */
export function keptSettings(last: Tenant, wanted: Tenant, shared: SharedSettings, ceilings: Ceilings): Tenant {
  const inherited = { ...shared.tenant_limits, max_updates: shared.metric_metadata?.max_updates_per_dataid };
  const limits = { ...last.limits };
  for (const [key, value] of Object.entries(wanted.limits ?? {}) as [keyof typeof inherited, number][]) {
    if (lowest(value, limits[key] ?? inherited[key]) === value) limits[key] = value;
  }
  const switches = { suspend: last.suspend || wanted.suspend, blocked: last.blocked || wanted.blocked };
  return underCeilings({ ...last, ...switches, limits }, ceilings);
}

/** `kept` with the globs that a refused edit adds to a list of blocks, unless the list would be too long. */
export function withMoreBlocks(kept: Tenant, wanted: Tenant, list: 'drop_metrics' | 'blocked_metrics'): Tenant {
  const globs = [...new Set([...(kept[list] ?? []), ...(wanted[list] ?? [])])];
  return tenantSchema.shape[list].safeParse(globs).success ? { ...kept, [list]: globs } : kept;
}
