/** The `stream` section of a collector's config. Durations are read as milliseconds. */
import { z } from 'zod';
import { backendSchema } from './backend.ts';
import { httpUrl, positiveDuration } from './values.ts';

const { basic_auth, bearer_token_file, tls, headers, tenant_header, tenant_names, timeout } = backendSchema.shape;

const otlpSchema = z.strictObject({
  url: httpUrl.describe('Where to post, such as `http://otel-collector:4318/v1/metrics`.'),
  basic_auth,
  bearer_token_file,
  tls,
  headers,
  tenant_header,
  tenant_names,
  timeout,
});

const retentionSchema = z.strictObject({
  minute: positiveDuration.prefault('7d').describe('How long minute rows are kept.'),
  hour: positiveDuration.prefault('30d').describe('How long hour rows are kept.'),
  day: positiveDuration.prefault('180d').describe('How long day rows are kept.'),
  records: positiveDuration.prefault('3d').describe('How long records are kept.'),
});

const interval = positiveDuration.refine((ms) => ms <= 3_600_000, 'must be 1h at most').meta({ typeName: 'duration' });
const limit = z.int32().min(1);

export const streamSchema = z.strictObject({
  flush_interval: interval.prefault('500ms').describe('How often new input is merged and shuffled.'),
  persist_interval: interval.prefault('25s').describe('How often rows are written, and so become readable.'),
  retention: retentionSchema.prefault({}).describe('Older rows are deleted, and older input is counted and skipped.'),
  max_future: positiveDuration
    .prefault('10m')
    .describe('Input stamped further ahead than this is counted and skipped.'),
  series_ttl: positiveDuration
    .prefault('26h')
    .describe("A series unseen for this long counts towards no limit, and a counter's last value is forgotten."),
  max_series_per_rule: limit.default(100_000).describe('Most active output series of one rule.'),
  max_series_per_dataid: limit.default(500_000).describe("Most active output series of all of a DataID's rules."),
  max_inputs_per_dataid: limit
    .default(2_000_000)
    .describe('Most counters and running totals that each collector follows for one DataID.'),
  gather_rows: z
    .boolean()
    .default(true)
    .describe(
      "In PostgreSQL, writes finished rows again in order of series, which makes a series' history quick to read.",
    ),
  export_delay: positiveDuration.prefault('1m').describe('How long after its end a minute is exported.'),
  otlp: otlpSchema.optional().describe('The OTLP/HTTP endpoint for rules with `export: [otlp]`.'),
});

export type StreamConfig = z.output<typeof streamSchema>;
