/** Turns the config into what the store and the info outlet are set up with. */
import { anyGlob } from '../../contract/globs.ts';
import { bloomShape, type MetadataConfig } from '../../contract/metadata-config.ts';
import type { TenantSettings } from '../../contract/settings.ts';
import type { Limits, Policy } from '../metadata/settings.ts';
import type { InfoLimits } from './info-outlet.ts';

export function limitsOf(config: MetadataConfig): Limits {
  return {
    flushMs: config.flush_interval,
    rotationMs: config.full_report_interval / 2,
    maxFilterBytes: config.max_bloom_bytes,
    maxPending: config.max_pending_entries,
    maxEntryBytes: config.max_entry_bytes,
    batchSize: config.export_batch_size,
    batchBytes: config.export_batch_bytes,
    batchIntervalMs: config.export_min_interval,
    roundTimeoutMs: config.export_timeout,
    debounceMs: config.debounce_interval,
    maxWaitMs: config.debounce_max_wait,
    quotaWindowMs: config.circuit_window,
    maxUpdates: config.max_updates,
  };
}

export function infoLimitsOf(config: MetadataConfig): InfoLimits {
  return {
    capacity: config.max_pending_entries,
    retentionMs: config.info_retention,
    unscrapedMs: config.full_report_interval / 2,
  };
}

export function policyOf({ blocked, blocked_metrics, limits, bloom }: TenantSettings): Policy {
  return {
    blocked,
    blockedGlobs: blocked_metrics,
    blocksName: anyGlob(blocked_metrics),
    maxUpdates: limits.max_updates,
    filter: { capacity: bloom.capacity, ...bloomShape(bloom.capacity, bloom.error_rate) },
  };
}

/** Equal for two settings that give the same policy. */
export function policySignature({ blocked, blocked_metrics, limits, bloom }: TenantSettings): string {
  return JSON.stringify([blocked, blocked_metrics, limits.max_updates, bloom.capacity, bloom.error_rate]);
}
