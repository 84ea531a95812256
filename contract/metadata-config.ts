/** The `metric_metadata` section of a collector's config. Durations are read as milliseconds. */
import { z } from 'zod';
import { byteSize, dataId, duration, httpUrl, positiveDuration } from './values.ts';

const DEFAULT_MAX_BLOOM_BYTES = 128 * 2 ** 20;

/** The bitmap of one of a filter's two generations. Both are asked, so each has half of the error rate. */
export function bloomShape(capacity: number, errorRate: number): { bytes: number; hashes: number } {
  const hashes = 1 - Math.log2(errorRate);
  return { bytes: Math.ceil((capacity * hashes) / Math.LN2 / 64) * 8, hashes: Math.round(hashes) };
}

// A key that is `optional` with a `usualDefault` gets that value, or one that fits the keys around it.
const writtenSchema = z.strictObject({
  enabled: z.boolean().default(true).describe('Records and publishes what metrics mean. Samples flow either way.'),
  endpoint: z
    .preprocess((url) => (url === '' || url === null ? undefined : url), httpUrl.optional())
    .optional()
    .describe('URL to post entries to as JSON. Left out or empty, they become info series on `/metrics`.'),
  info_retention: positiveDuration
    .prefault('2m')
    .describe('How long an info series stays after its first scrape. Let it cover two scrapes.'),
  flush_interval: positiveDuration
    .optional()
    .meta({ usualDefault: '1m' })
    .describe('How often changed entries are checked against the debounce. Below half of `full_report_interval`.'),
  full_report_interval: positiveDuration
    .optional()
    .meta({ usualDefault: '2h' })
    .describe('An entry that is still being sent is published again after half to all of this.'),
  bloom_capacity: z
    .int32()
    .min(1)
    .default(100_000)
    .describe('Versions that a DataID may publish per half of `full_report_interval`, unless it sets its own.'),
  bloom_error_rate: z
    .number()
    .gt(0)
    .lt(1)
    .default(1e-6)
    .describe('Chance that a new entry is taken for a published one, unless a DataID sets its own.'),
  max_bloom_bytes: byteSize
    .prefault('128MiB')
    .describe("Memory for all DataIDs' filters. Past it, the largest DataIDs are refused first."),
  max_pending_entries: z
    .int32()
    .min(1)
    .default(100_000)
    .describe('Most entries that wait for the outlet. It also bounds changes in debounce, and info series.'),
  max_entry_bytes: byteSize.prefault(4096).describe('An entry whose strings come to more is refused.'),
  export_batch_size: z
    .int32()
    .min(1)
    .optional()
    .meta({ usualDefault: 1000 })
    .describe('Most entries in a batch. At most `max_pending_entries`.'),
  export_batch_bytes: byteSize.prefault('256KiB').describe("Largest size of a batch's JSON."),
  export_min_interval: duration
    .optional()
    .meta({ usualDefault: '100ms' })
    .describe('Least time between the starts of two requests to `endpoint`. Below `export_timeout`.'),
  export_timeout: positiveDuration
    .optional()
    .meta({ usualDefault: '5s' })
    .describe('Deadline of one round of batches, and of the last round at shutdown. Below `flush_interval`.'),
  debounce_interval: duration
    .optional()
    .meta({ usualDefault: '1m' })
    .describe('How long a changed version must be the only one seen before it is published. May be 0.'),
  debounce_max_wait: positiveDuration
    .optional()
    .meta({ usualDefault: '10m' })
    .describe('An entry that keeps changing is published after this long. At least `debounce_interval`.'),
  circuit_window: positiveDuration.prefault('1m').describe('The window in which quotas count updates.'),
  max_updates: z.int32().min(1).default(100_000).describe('New or changed entries per window, over all DataIDs.'),
  max_updates_per_dataid: z
    .int32()
    .min(0)
    .default(10_000)
    .describe('New or changed entries per window for a DataID that sets no limit.'),
  blocked_dataids: z.array(dataId).default([]).describe('DataIDs whose metadata is refused. Their samples flow.'),
  dataid_limits: z
    .array(
      z.strictObject({
        dataid: dataId.describe('The DataID; each may be listed once.'),
        max_updates: z.int32().min(0).describe('New or changed entries per window; 0 takes none.'),
      }),
    )
    .default([])
    .describe("Quotas that override a DataID's own."),
});

type Written = z.output<typeof writtenSchema>;
type Problem = { path: (string | number)[]; message: string };

/** Each of these must be below the next, or, for the last, below half of it. */
const TIMING_KEYS = ['export_min_interval', 'export_timeout', 'flush_interval', 'full_report_interval'] as const;

function* timingProblems(written: Written): Generator<Problem> {
  // A key that is left out can be fitted between its neighbours, so only those that are written are compared.
  const keys = TIMING_KEYS.filter((key) => written[key] !== undefined);
  for (const [index, longer] of keys.slice(1).entries()) {
    const shorter = keys[index]!;
    const isHalved = longer === 'full_report_interval';
    if (written[shorter]! < written[longer]! / (isHalved ? 2 : 1)) continue;
    const bound = `${isHalved ? 'half of ' : ''}${longer} (${written[longer]}ms)`;
    yield { path: [shorter], message: `${shorter} (${written[shorter]}ms) must be shorter than ${bound}` };
  }
  const { debounce_interval: debounceMs = 0, debounce_max_wait: maxWaitMs = Infinity } = written;
  if (debounceMs > maxWaitMs) {
    const message = `debounce_max_wait (${maxWaitMs}ms) must be at least debounce_interval (${debounceMs}ms)`;
    yield { path: ['debounce_max_wait'], message };
  }
}

function* sizeProblems(written: Written): Generator<Problem> {
  const { export_batch_size: batchSize = 0, max_pending_entries: maxPending, bloom_capacity: capacity } = written;
  if (batchSize > maxPending) {
    const message = `export_batch_size (${batchSize}) must be at most max_pending_entries (${maxPending})`;
    yield { path: ['export_batch_size'], message };
  }
  // A budget below the default is no error: filters start small, and it stops them before they reach their full size.
  const filterBytes = 2 * bloomShape(capacity, written.bloom_error_rate).bytes;
  if (filterBytes > Math.max(written.max_bloom_bytes, DEFAULT_MAX_BLOOM_BYTES)) {
    const message =
      `bloom_capacity (${capacity}) at bloom_error_rate ${written.bloom_error_rate} needs ${filterBytes} bytes for ` +
      `one DataID, which is more than max_bloom_bytes (${written.max_bloom_bytes})`;
    yield { path: ['bloom_capacity'], message };
  }
  const listed = new Set<number>();
  for (const [index, { dataid }] of written.dataid_limits.entries()) {
    if (listed.has(dataid)) {
      yield { path: ['dataid_limits', index, 'dataid'], message: `DataID ${dataid} is in dataid_limits twice` };
    }
    listed.add(dataid);
  }
}

/** `usualMs` if it lies strictly between the bounds, or else a value that does. */
function fit(usualMs: number, aboveMs: number, belowMs: number): number {
  const choices = [usualMs, usualMs >= belowMs ? 0.8 * belowMs : 2 * aboveMs];
  return choices.find((ms) => aboveMs < ms && ms < belowMs) ?? (aboveMs + belowMs) / 2;
}

type Fitted = Record<
  (typeof TIMING_KEYS)[number] | 'debounce_interval' | 'debounce_max_wait' | 'export_batch_size',
  number
>;

export type MetadataConfig = Omit<Written, keyof Fitted> & Fitted;

function withFittedDefaults(written: Written): MetadataConfig {
  const { export_min_interval: paceMs, export_timeout: timeoutMs, full_report_interval: reportMs } = written;
  const flushMs = written.flush_interval ?? fit(60_000, timeoutMs ?? paceMs ?? 0, (reportMs ?? Infinity) / 2);
  const roundMs = timeoutMs ?? fit(5000, paceMs ?? 0, flushMs);
  const debounceMs = written.debounce_interval ?? Math.min(60_000, written.debounce_max_wait ?? Infinity);
  return {
    ...written,
    flush_interval: flushMs,
    full_report_interval: reportMs ?? fit(7_200_000, 2 * flushMs, Infinity),
    export_timeout: roundMs,
    export_min_interval: paceMs ?? Math.min(100, roundMs / 4),
    debounce_interval: debounceMs,
    debounce_max_wait: written.debounce_max_wait ?? Math.max(600_000, debounceMs),
    export_batch_size: written.export_batch_size ?? Math.min(1000, written.max_pending_entries),
  };
}

export const metadataConfigSchema = writtenSchema.transform((written, context) => {
  for (const problem of [...timingProblems(written), ...sizeProblems(written)]) {
    context.addIssue({ code: 'custom', ...problem });
  }
  return withFittedDefaults(written);
});
