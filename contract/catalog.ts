/** The catalog's read API, from which its OpenAPI document is made. Times are ISO 8601. */
import { z } from 'zod';
import { VERSIONED_FIELDS } from './catalog-changes.ts';
import { dataId } from './values.ts';

export const MAX_PAGE_SIZE = 1000;

const outputType = z.enum(['counter', 'gauge', 'unknown']);
const time = z.iso.datetime();

const filterSchema = z.strictObject({
  q: z
    .string()
    .max(256)
    .optional()
    .describe('Words or "quoted phrases", each of which must be part of a name or the description, in any case.'),
  metric: z.string().optional().describe('An exact output name.'),
  service: z.string().optional().describe('An exact service name.'),
  scope: z.string().optional().describe('An exact `__scope`.'),
  type: outputType.optional().describe('An output type.'),
});

const pagingSchema = z.strictObject({
  limit: z.coerce.number().int().min(1).max(MAX_PAGE_SIZE).default(100).describe('Most items on a page.'),
  cursor: z.string().max(2048).optional().describe('The `next_cursor` of the page before.'),
});

export const entriesQuerySchema = filterSchema.extend(pagingSchema.shape);
export const historyQuerySchema = entriesQuerySchema.extend({
  limit: z.coerce.number().int().min(1).max(100).default(100).describe('Most entries whose versions a page holds.'),
});
export const conflictsQuerySchema = filterSchema.pick({ metric: true }).extend(pagingSchema.shape);

/** Not strict: Grafana adds parameters of its own. */
export const metadataQuerySchema = z.object({
  metric: filterSchema.shape.metric,
  limit: z.coerce.number().int().default(-1).describe('Most metrics; negative for all.'),
  limit_per_metric: z.coerce.number().int().default(-1).describe('Most meanings of each metric; below 1 for all.'),
});

export const entrySchema = z
  .object({
    dataid: dataId,
    __scope_type: z.string().describe('`APM` when the series has a service, else `DEFAULT`.'),
    __scope: z.string().describe('For `APM`, the service and scope names, escaped and joined by `-`.'),
    __metric: z.string().describe('The name that backends receive.'),
    __name: z.string().describe('The name that the sender used.'),
    __description: z.string().nullable(),
    __unit: z.string().nullable().describe('`1` for a plain number; null when unknown.'),
    __temporality: z.enum(['delta', 'cumulative']).describe('A gauge is `delta`.'),
    __interval: z.int().nullable().describe('Milliseconds that each point covers.'),
    __original_type: z.enum(['sum', 'gauge', 'histogram', 'summary', 'counter', 'avg', 'unknown']),
    __type: outputType.describe('The type of this output series.'),
    __usage: z.enum(['sum', 'min', 'max', 'avg', 'last']).nullable().describe('How its points combine.'),
    service_name: z.string().describe('The service that sends it; empty without one.'),
    scope_name: z.string().describe('The instrumentation scope; empty without one.'),
    first_seen: time,
    last_seen: time.describe("May lag by the collector's `full_report_interval`."),
  })
  .describe('What one output metric means in one scope.');

const fieldValue = z.union([z.string(), z.number(), z.null()]);
const changeSchema = z.object({ field: z.enum(VERSIONED_FIELDS), from: fieldValue, to: fieldValue });

const versionSchema = entrySchema
  .extend({ changes: z.array(changeSchema).describe("How it differs from the entry's version before.") })
  .describe('An entry as it was from `first_seen` to `last_seen`.');

const conflictSchema = z.object({
  metric: z.string(),
  fields: z.array(z.enum(['name', 'temporality', 'type', 'unit'])).describe('What the entries disagree on.'),
  entry_count: z.int().describe('How many entries take part.'),
  entries: z.array(entrySchema).describe('Up to 100 of them, drawn from every side.'),
});

const next_cursor = z.string().optional().describe('Present while there may be more.');

export const entriesPageSchema = z.object({ entries: z.array(entrySchema), next_cursor });
export const historyPageSchema = z.object({ versions: z.array(versionSchema), next_cursor });
export const conflictsPageSchema = z.object({ conflicts: z.array(conflictSchema), next_cursor });

export const summarySchema = z.object({
  dataid: dataId,
  entries: z.int(),
  conflicts: z.int(),
  services: z.array(z.string()).describe('The first 10,000 service names.'),
  naming: z.enum(['plain', 'prometheus']).describe("How the DataID's OTLP metrics become series."),
  last_seen_lag_ms: z.int().describe('How far `last_seen` may lag.'),
  conflict_window_ms: z.int().describe('How long an entry may go unseen and still be in a conflict.'),
});

export const metadataSchema = z.object({
  status: z.literal('success'),
  data: z.record(z.string(), z.array(z.object({ type: outputType, help: z.string(), unit: z.string() }))),
});

export type CatalogFilter = z.output<typeof filterSchema>;
export type CatalogEntry = z.output<typeof entrySchema>;
export type CatalogVersion = z.output<typeof versionSchema>;
export type Conflict = z.output<typeof conflictSchema>;
export type ConflictField = Conflict['fields'][number];
export type EntriesPage = z.output<typeof entriesPageSchema>;
export type HistoryPage = z.output<typeof historyPageSchema>;
export type ConflictsPage = z.output<typeof conflictsPageSchema>;
export type CatalogSummary = z.output<typeof summarySchema>;
