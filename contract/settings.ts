/** A tenant's effective settings: its own entry, with the collector's defaults and overrides applied. */
import type { Config } from './config.ts';
import { tenantSchema, type TenantConfig } from './tenant.ts';

export interface TenantSettings extends TenantConfig {
  limits: TenantConfig['limits'] & { max_updates: number };
  bloom: { capacity: number; error_rate: number };
  utf8_names: boolean;
}

/** Settings of every DataID that may send: those in `tenants`, and the anonymous one. */
export function effectiveSettings(config: Config): Map<number, TenantSettings> {
  const metadata = config.metric_metadata;
  const blocked = new Set(metadata.blocked_dataids);
  const quotas = new Map(metadata.dataid_limits.map((limit) => [limit.dataid, limit.max_updates]));
  const anonymous =
    config.anonymous_dataid === undefined ? [] : [tenantSchema.parse({ dataid: config.anonymous_dataid })];

  const settings = new Map<number, TenantSettings>();
  for (const tenant of [...anonymous, ...config.tenants]) {
    settings.set(tenant.dataid, {
      ...tenant,
      blocked: tenant.blocked || blocked.has(tenant.dataid),
      limits: {
        ...config.tenant_limits,
        ...tenant.limits,
        max_updates: quotas.get(tenant.dataid) ?? tenant.limits.max_updates ?? metadata.max_updates_per_dataid,
      },
      bloom: { capacity: metadata.bloom_capacity, error_rate: metadata.bloom_error_rate, ...tenant.bloom },
      utf8_names: tenant.utf8_names ?? config.utf8_names,
    });
  }
  return settings;
}
