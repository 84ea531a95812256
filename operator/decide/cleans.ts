/** Which changes leave a collector's filter out of step with what should be published. */
import { isDeepStrictEqual } from 'node:util';
import { configSchema } from '../../contract/config.ts';
import { effectiveSettings, type TenantSettings } from '../../contract/settings.ts';
import type { Ledger } from './ledger.ts';
import { tenantsOf, type PolicyFile, type Tenant } from './policy-file.ts';

/** The key of a Clean of every DataID. */
export const ALL_DATAIDS = 'all';

/** Past this, one Clean of all is cheaper than a call for each, and keeps the ledger small. */
const MOST_CLEANS = 256;

function isBlocked(settings: TenantSettings): boolean {
  return settings.blocked || settings.limits.max_updates === 0;
}

function needsClean(before: TenantSettings, after: TenantSettings): boolean {
  return (
    (isBlocked(before) && !isBlocked(after)) ||
    before.blocked_metrics.some((glob) => !after.blocked_metrics.includes(glob)) ||
    before.bloom.capacity !== after.bloom.capacity ||
    before.bloom.error_rate !== after.bloom.error_rate
  );
}

/** Settings as a collector would see them. A DataID with no policy may still have an entry in its own config. */
function settingsIn(file: PolicyFile, tenants: Map<number, Tenant>, dataIds: number[]): Map<number, TenantSettings> {
  const chosen = dataIds.map((dataid) => tenants.get(dataid) ?? { dataid });
  return effectiveSettings(configSchema.parse({ metric_metadata: file.metric_metadata, tenants: chosen }));
}

/** `owed`, and the Cleans that the step from one file to the next calls for. */
export function cleansAfter(owed: Ledger['cleans'], before: PolicyFile, after: PolicyFile): Ledger['cleans'] {
  const [oldTenants, newTenants] = [tenantsOf(before), tenantsOf(after)];
  const { blocked_dataids: blocked = [], dataid_limits: quotas = [] } = before.metric_metadata ?? {};
  const staying = [...newTenants.keys()].filter((dataId) => oldTenants.has(dataId));
  const touched =
    JSON.stringify(before.metric_metadata) === JSON.stringify(after.metric_metadata)
      ? staying.filter((dataId) => !isDeepStrictEqual(oldTenants.get(dataId), newTenants.get(dataId)))
      : [...staying, ...blocked, ...quotas.map((quota) => quota.dataid)];

  const old = settingsIn(before, oldTenants, touched);
  const cleans = { ...owed };
  for (const [dataId, settings] of settingsIn(after, newTenants, touched)) {
    if (needsClean(old.get(dataId)!, settings)) cleans[dataId] = after.revision;
  }
  return Object.keys(cleans).length > MOST_CLEANS ? { [ALL_DATAIDS]: after.revision } : cleans;
}
