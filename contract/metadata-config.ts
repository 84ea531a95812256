/** The `metric_metadata` section of a collector's config. Durations are read as milliseconds. */
import { z } from 'zod';
import { byteSize, dataId, duration, httpUrl, positiveDuration } from './values.ts';

export const metadataConfigSchema = z.strictObject({
  enabled: z.boolean().default(true),
  endpoint: httpUrl.optional(),
  info_retention: positiveDuration.prefault('2m'),
  flush_interval: positiveDuration.prefault('1m'),
  full_report_interval: positiveDuration.prefault('2h'),
  bloom_capacity: z.int32().min(1).default(100_000),
  bloom_error_rate: z.number().gt(0).lt(1).default(1e-6),
  max_bloom_bytes: byteSize.prefault('128MiB'),
  max_pending_entries: z.int32().min(1).default(100_000),
  max_entry_bytes: byteSize.prefault(4096),
  export_batch_size: z.int32().min(1).default(1000),
  export_batch_bytes: byteSize.prefault('256KiB'),
  export_min_interval: duration.prefault('100ms'),
  export_timeout: positiveDuration.prefault('5s'),
  debounce_interval: duration.prefault('1m'),
  debounce_max_wait: positiveDuration.prefault('10m'),
  circuit_window: positiveDuration.prefault('1m'),
  max_updates: z.int32().min(1).default(100_000),
  max_updates_per_dataid: z.int32().min(0).default(10_000),
  blocked_dataids: z.array(dataId).default([]),
  dataid_limits: z.array(z.strictObject({ dataid: dataId, max_updates: z.int32().min(0) })).default([]),
});

export type MetadataConfig = z.output<typeof metadataConfigSchema>;
