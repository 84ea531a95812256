/** Which changes leave a collector's filter out of step with what should be published. */
import { configSchema } from '../../contract/config.ts';
import { effectiveSettings, type TenantSettings } from '../../contract/settings.ts';
import type { Ledger } from './ledger.ts';
import type { PolicyFile } from './policy-file.ts';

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

/** The defaults policy can also block a DataID that has no policy, but an entry in a collector's own config. */
function settingsIn(file: PolicyFile, otherDataIds: number[]): Map<number, TenantSettings> {
  const tenants = [...otherDataIds.map((dataid) => ({ dataid })), ...file.tenants];
  return effectiveSettings(configSchema.parse({ ...file, tenants }));
}

/** `owed`, and the Cleans that the step from one file to the next calls for. */
export function cleansAfter(owed: Ledger['cleans'], before: PolicyFile, after: PolicyFile): Ledger['cleans'] {
  const { blocked_dataids: blocked = [], dataid_limits: quotas = [] } = before.metric_metadata ?? {};
  const named = [...blocked, ...quotas.map((quota) => quota.dataid)];
  const old = settingsIn(before, named);
  const cleans = { ...owed };
  for (const [dataId, settings] of settingsIn(after, named)) {
    if (old.has(dataId) && needsClean(old.get(dataId)!, settings)) cleans[dataId] = after.revision;
  }
  return Object.keys(cleans).length > MOST_CLEANS ? { [ALL_DATAIDS]: after.revision } : cleans;
}
