/** `policy.yaml`, the collectors' last config file. */
import { parse } from 'yaml';
import type { z } from 'zod';
import { configSchema, type ConfigInput } from '../../contract/config.ts';
import type { RuleEntry } from '../../contract/policy-rule.ts';
import type { tenantSchema } from '../../contract/tenant.ts';

export type Tenant = z.input<typeof tenantSchema>;
export type SharedSettings = Pick<ConfigInput, 'metric_metadata' | 'tenant_limits'>;

export interface PolicyFile extends SharedSettings {
  version: number;
  revision: number;
  tenants: Tenant[];
  rollups?: RuleEntry[];
  handovers?: ConfigInput['handovers'];
}

export const EMPTY_FILE: PolicyFile = { version: 1, revision: 0, tenants: [] };

export function tenantsOf({ tenants }: PolicyFile): Map<number, Tenant> {
  return new Map(tenants.map((tenant) => [tenant.dataid, tenant]));
}

/** JSON is YAML too, once the characters that YAML takes for line breaks or forbids are escaped. */
export function flowYaml(value: unknown): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value).replace(/[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g, escape);
}

/** One line for each item of a list, so that its size is known beforehand and `grep` finds a whole tenant. */
export function renderPolicyFile({ version, revision, metric_metadata, tenant_limits, ...lists }: PolicyFile): string {
  const lines = ['# Written by the metricmeta operator, which undoes any edit.'];
  for (const [key, value] of Object.entries({ version, revision, metric_metadata, tenant_limits, ...lists })) {
    if (Array.isArray(value) && value.length > 0)
      lines.push(`${key}:`, ...value.map((item) => `  - ${flowYaml(item)}`));
    else if (value !== undefined) lines.push(`${key}: ${flowYaml(value)}`);
  }
  return `${lines.join('\n')}\n`;
}

/** A damaged file counts as empty: all of it but the last accepted forms can be made again from the policies. */
export function parsePolicyFile(text: string): PolicyFile {
  try {
    const file = parse(text) as Partial<PolicyFile>;
    configSchema.parse(file);
    return { ...EMPTY_FILE, ...file };
  } catch {
    return EMPTY_FILE;
  }
}
