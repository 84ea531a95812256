export const DROP_REASONS = [
  'blacklist',
  'invalid',
  'entry_bytes',
  'bloom_capacity',
  'pending_capacity',
  'global_circuit',
  'dataid_circuit',
  'restore_capacity',
  'batch_bytes',
  'closed',
  'shutdown',
] as const;

export type DropReason = (typeof DROP_REASONS)[number];
export type SkipReason = 'unknown_semantics' | 'descriptor_mismatch';

/** Running totals, which are read when the collector is scraped. */
export class Stats {
  rotations = 0;
  cleans = 0;
  forced = 0;
  exported = 0;
  suppressed = 0;
  debounced = 0;
  exportFailures = 0;
  /** In the order of `DROP_REASONS`, since the hot path knows a reason by its index. */
  readonly dropped = new Float64Array(DROP_REASONS.length);
  readonly skipped: Record<SkipReason, number> = { unknown_semantics: 0, descriptor_mismatch: 0 };

  drop(reason: DropReason, count = 1): void {
    this.dropped[DROP_REASONS.indexOf(reason)]! += count;
  }
}
