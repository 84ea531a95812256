/** One entry of a collector's `rollups` and, in camelCase, the spec of a `MetricRollupRule`. */
import { z } from 'zod';
import { alarmsSchema } from './alarm.ts';
import { dataId, glob } from './values.ts';

export const ROLLUP_FUNCTIONS = [
  'auto',
  'count',
  'sum',
  'avg',
  'min',
  'max',
  'last',
  'rate',
  'cpm',
  'percent',
  'histogram',
  'percentile',
  'apdex',
  'top',
  'records',
] as const;

export type RollupFunction = (typeof ROLLUP_FUNCTIONS)[number];

export const EXPORT_TARGETS = ['remote_write', 'otlp', 'kafka'] as const;

export type ExportTarget = (typeof EXPORT_TARGETS)[number];

export const ruleName = z
  .string()
  .regex(/^[a-zA-Z0-9][\w.-]{0,127}$/, 'use up to 128 letters, digits, "_", "." and "-", a letter or digit first');

const labelName = z.string().min(1).max(256);

// YAML reads an unquoted status code or `true` as something other than text.
const labelGlob = z.preprocess(
  (value) => (typeof value === 'number' || typeof value === 'boolean' ? String(value) : value),
  z.string().max(256),
);

const labelGlobs = z
  .record(labelName, labelGlob)
  .refine((labels) => Object.keys(labels).length <= 32, 'use at most 32 labels');

const conditionSchema = z.strictObject({
  name: glob.optional().describe("Glob on a metric's output or original name, a span's name or a log's event name."),
  labels: labelGlobs.optional().describe('Globs that these labels must all match. A missing label is empty.'),
  not_labels: labelGlobs.optional().describe('Globs that none of these labels may match.'),
  body: glob.optional().describe("Glob on a log's body."),
  min: z.number().optional().describe("Least value, such as a span's duration in milliseconds."),
  max: z.number().optional().describe('Greatest value.'),
});

/** The rule's fields, without the checks that span several of them. */
export const rollupFields = z.strictObject({
  name: ruleName.describe("The rule's name in routes and exported series; unique within its DataID."),
  dataid: dataId.describe('The tenant whose data the rule reads.'),
  source: z.enum(['metrics', 'spans', 'logs']).default('metrics').describe('What the rule reads.'),
  match: conditionSchema.prefault({}).describe('Which input counts. Left out, all of it does.'),
  by: z.array(labelName).max(32).default([]).describe('Labels to group by. `__name__` keeps metrics apart.'),
  function: z
    .enum(ROLLUP_FUNCTIONS)
    .default('auto')
    .describe('What to work out. `auto` follows the metadata; for spans it is `percentile`, for logs `count`.'),
  assume: z
    .enum(['delta', 'cumulative', 'gauge'])
    .optional()
    .describe('What a metric is taken for when it arrives with no type, as by remote write 1.'),
  value_from: labelName.optional().describe('Attribute of a span or log that holds its value, in place of duration.'),
  numerator: conditionSchema.optional().describe('For `percent` and `rate`: the input that counts above the line.'),
  denominator: conditionSchema.optional().describe('For `rate`: the input that counts below the line.'),
  threshold: z.number().positive().optional().describe('For `apdex`: the greatest value that satisfies; 500 if unset.'),
  step: z.number().positive().optional().describe('For `histogram` and `percentile`: the width of a bucket.'),
  buckets: z.int32().min(1).max(1000).optional().describe('For `histogram`: buckets below the last; 20 if unset.'),
  size: z.int32().min(1).max(1000).optional().describe('For `top`: records kept per group and row; 50 if unset.'),
  downsample: z.boolean().default(true).describe('Keeps hour and day rows as well as minutes.'),
  suspend: z.boolean().default(false).describe('Stops reading input. Rows stay readable, and raw input is forwarded.'),
  export: z.array(z.enum(EXPORT_TARGETS)).max(3).default([]).describe('Where minute rows are sent.'),
  drop_raw: z.boolean().default(false).describe('Keeps the samples that the rule reads from every backend.'),
  max_series: z
    .int32()
    .min(1)
    .optional()
    .describe('Most active series; it can only lower `stream.max_series_per_rule`.'),
  alarms: alarmsSchema,
});

export type RollupRule = z.output<typeof rollupFields>;
export type RollupCondition = z.output<typeof conditionSchema>;

const FUNCTIONS_OF_FIELD = {
  numerator: ['percent', 'rate'],
  denominator: ['rate'],
  threshold: ['apdex'],
  step: ['histogram', 'percentile'],
  buckets: ['histogram'],
  size: ['top'],
} satisfies Partial<Record<keyof RollupRule, RollupFunction[]>>;

const FUNCTIONS_WITHOUT_VALUE: RollupFunction[] = ['auto', 'count', 'cpm', 'percent', 'rate', 'records'];

function* problemsOf(rule: RollupRule): Generator<[path: string[], message: string]> {
  const { source, function: name } = rule;
  for (const [field, functions] of Object.entries<string[]>(FUNCTIONS_OF_FIELD)) {
    const isSet = rule[field as keyof RollupRule] !== undefined;
    const isNeeded = field === 'numerator' || field === 'denominator' || (field === 'step' && name === 'histogram');
    if (isSet && !functions.includes(name)) yield [[field], `is only for function ${functions.join(' or ')}`];
    if (!isSet && isNeeded && functions.includes(name)) yield [[field], `is required for function ${name}`];
  }
  for (const field of ['match', 'numerator', 'denominator'] as const) {
    const { body, min = -Infinity, max = Infinity } = rule[field] ?? {};
    if (body !== undefined && source !== 'logs') yield [[field, 'body'], 'is only for source logs'];
    if (min > max) yield [[field, 'min'], 'must not be more than max'];
  }
  if (source === 'metrics') {
    if (name === 'top' || name === 'records') yield [['function'], `${name} is only for source spans or logs`];
    if (rule.value_from !== undefined) yield [['value_from'], 'is only for source spans or logs'];
  } else {
    if (rule.assume !== undefined) yield [['assume'], 'is only for source metrics'];
    if (rule.drop_raw) yield [['drop_raw'], 'is only for source metrics; spans and logs are never forwarded'];
  }
  if (source === 'logs' && rule.value_from === undefined && !FUNCTIONS_WITHOUT_VALUE.includes(name)) {
    yield [['value_from'], `is required for function ${name}, since a log has no value of its own`];
  }
  for (const field of ['export', 'alarms'] as const) {
    if (rule[field].length > 0 && (name === 'top' || name === 'records')) {
      yield [[field], `is not for function ${name}, which keeps records`];
    }
  }
}

export const rollupSchema = rollupFields.superRefine((rule, context) => {
  for (const [path, message] of problemsOf(rule)) context.addIssue({ code: 'custom', path, message });
});
