/** What can be asked of roll-ups, and the answers. Times are milliseconds since the epoch. */
import { z } from 'zod';
import { ROLLUP_FUNCTIONS } from './rollup.ts';

export const STEP_MS = { minute: 60_000, hour: 3_600_000, day: 86_400_000 } as const;
export const STEPS = ['minute', 'hour', 'day'] as const;

export type Step = (typeof STEPS)[number];

const labels = z.record(z.string(), z.string());
const revision = z.string().describe('Changes whenever the meaning of the rule does. Each has rows of its own.');

const ruleSchema = z.object({
  name: z.string(),
  revision,
  source: z.enum(['metrics', 'spans', 'logs']),
  function: z.enum(ROLLUP_FUNCTIONS),
  by: z.array(z.string()),
  steps: z.array(z.enum(STEPS)),
  suspended: z.boolean(),
  earlier_revisions: z.array(z.string()).describe('Other revisions that still have rows, newest first.'),
});

const seriesSchema = z.object({
  labels,
  points: z.array(z.tuple([z.number(), z.number()])).describe("A row's start and its value, oldest first."),
  kind: z.string().describe('The function, or for `auto` what the input is. Kinds are never merged.'),
  unit: z.string().nullable().describe('Unit of the points. Input in different units is never merged.'),
  value: z.string().describe('Which value the points are.'),
  values: z.array(z.string()).describe('The values that can be asked for, the default first.'),
});

const recordSchema = z.object({
  time: z.number(),
  value: z.number().optional().describe("A span's duration in milliseconds, or the rule's `value_from`."),
  labels,
  body: z.string().optional(),
  trace_id: z.string().optional(),
  span_id: z.string().optional(),
});

export const rulesAnswer = z.object({ rules: z.array(ruleSchema) });
export const seriesAnswer = z.object({ series: z.array(seriesSchema) });
export const topAnswer = z.object({
  groups: z.array(z.object({ labels, records: z.array(recordSchema).describe('Greatest value first.') })),
});
export const recordsAnswer = z.object({
  records: z.array(recordSchema).describe('Newest first.'),
  next: z.string().optional().describe('Pass as `after` for the next page.'),
});

export type RulesAnswer = z.output<typeof rulesAnswer>;
export type SeriesAnswer = z.output<typeof seriesAnswer>;
export type TopAnswer = z.output<typeof topAnswer>;
export type RecordsAnswer = z.output<typeof recordsAnswer>;
export type RollupSeries = z.output<typeof seriesSchema>;
export type RollupRecord = z.output<typeof recordSchema>;

interface Selection {
  rule: string;
  /** Left out, the one in force. */
  revision?: string;
  /** Both ends count. A row is selected if any moment of it lies between them. */
  from: number;
  to: number;
  /** Only what has exactly these values. An empty one stands for a missing label. */
  labels?: Record<string, string>;
}

export interface SeriesQuery extends Selection {
  step: Step;
  /** Such as `sum`, `max` or `p99.9`; `buckets` gives a series for each bucket. Left out, each series' default. */
  value?: string;
}

export interface TopQuery extends Selection {
  step: Step;
  limit?: number;
}

export interface RecordsQuery extends Selection {
  limit: number;
  after?: string;
}

export const LIMIT_REASONS = ['rule_series', 'dataid_series', 'dataid_inputs'] as const;

/** Why input that a rule matched is in no row. */
export type SkipReason =
  | (typeof LIMIT_REASONS)[number]
  | 'unknown_semantics'
  | 'unsuitable'
  | 'not_a_number'
  | 'out_of_order'
  | 'future'
  | 'too_large'
  | 'too_old';

/** One rule, as one collector sees it. */
export interface RollupStatus {
  name: string;
  revision: string;
  /** Why this collector does not run the rule at all. */
  off?: string;
  /** Why rows are not being written just now. Input waits meanwhile. */
  error?: string;
  /** Present while a limit is refusing series. */
  throttled?: (typeof LIMIT_REASONS)[number];
  /** Points skipped since the collector started. */
  skipped: Partial<Record<SkipReason, number>>;
}
