/** What holds for all DataIDs together. */
export interface Limits {
  flushMs: number;
  /** Half of the full report interval. */
  rotationMs: number;
  maxFilterBytes: number;
  maxPending: number;
  maxEntryBytes: number;
  batchSize: number;
  batchBytes: number;
  batchIntervalMs: number;
  roundTimeoutMs: number;
  debounceMs: number;
  maxWaitMs: number;
  quotaWindowMs: number;
  maxUpdates: number;
}

/** The size of one generation of a filter. */
export interface FilterShape {
  capacity: number;
  bytes: number;
  hashes: number;
}

/** What holds for one DataID. */
export interface Policy {
  blocked: boolean;
  blockedGlobs: readonly string[];
  /** Whether a name matches one of `blockedGlobs`. */
  blocksName: (name: string) => boolean;
  maxUpdates: number;
  filter: FilterShape;
}

export function blocks(policy: Policy, metric: string, originalName: string): boolean {
  return policy.blocked || policy.blocksName(metric) || (originalName !== metric && policy.blocksName(originalName));
}

/** Whether `policy` may block something that `other` does not. */
export function blocksMore(policy: Policy, other: Policy): boolean {
  if (other.blocked) return false;
  const otherGlobs = new Set(other.blockedGlobs);
  return policy.blocked || policy.blockedGlobs.some((glob) => !otherGlobs.has(glob));
}
