/** What one DataID may be configured with, in a config file's `tenants` and, in camelCase, in a policy. */
import { z } from 'zod';
import { dataId, glob } from './values.ts';

const tokenDigests = z
  .array(
    z
      .string()
      .regex(/^[0-9a-fA-F]{64}$/, "use the token's SHA-256 as 64 hex digits; `metricmeta token` prints one")
      .toLowerCase(),
  )
  .default([]);

const globs = z.array(glob).max(256).default([]);

export const sampleLimitsSchema = z.strictObject({
  samples_per_second: z
    .int32()
    .min(1)
    .optional()
    .describe('Samples that each collector takes per second, on average. Requests beyond it get 429.'),
  active_series: z
    .int32()
    .min(1)
    .optional()
    .describe('Approximate number of series that each collector takes. New series are refused; existing ones flow.'),
});

export const tenantSchema = z.strictObject({
  dataid: dataId.describe("The tenant's number. Every series that it sends carries it as the label `dataid`."),
  token_sha256: tokenDigests.describe('SHA-256 digests of the tokens that may write and read this DataID.'),
  read_token_sha256: tokenDigests.describe('SHA-256 digests of the tokens that may only read this DataID.'),
  suspend: z.boolean().default(false).describe('Refuses every sample of this DataID. Reads still work.'),
  drop_metrics: globs.describe('Globs on output or original names. Matching samples are refused and counted.'),
  blocked: z
    .boolean()
    .default(false)
    .describe("Stops recording this DataID's metadata. It stops no samples: to stop those, suspend the DataID."),
  blocked_metrics: globs.describe(
    'Globs on output or original names whose metadata is not recorded. It stops no samples.',
  ),
  limits: z
    .strictObject({
      max_updates: z
        .int32()
        .min(0)
        .optional()
        .describe('New or changed metadata entries that each collector takes per quota window; 0 takes none.'),
      ...sampleLimitsSchema.shape,
    })
    .prefault({})
    .describe("Limits of this DataID. One that is left out takes the collector's default."),
  bloom: z
    .strictObject({
      capacity: z.int32().min(1).optional().describe('Metadata versions that one generation of the filter holds.'),
      error_rate: z.number().gt(0).lt(1).optional().describe('Chance that a new version is taken for a known one.'),
    })
    .prefault({})
    .describe('Size of the filter that remembers which metadata has been published.'),
  naming: z
    .enum(['plain', 'prometheus'])
    .default('plain')
    .describe(
      'How OTLP names become series. `plain` only replaces characters. `prometheus` follows the OpenTelemetry ' +
        'compatibility rules: unit and `_total` suffixes, `job`, `instance` and `target_info`.',
    ),
  deltas: z
    .enum(['keep', 'cumulative'])
    .default('keep')
    .describe('`cumulative` forwards running totals in place of delta sums and histograms, so that `rate()` works.'),
  utf8_names: z
    .boolean()
    .optional()
    .describe('Keeps letters outside ASCII and leading digits in names, for backends that take UTF-8 names.'),
  resource_labels: z
    .strictObject({
      include: globs.describe('Globs on resource attributes that become labels even though they are excluded.'),
      exclude: globs.describe(
        'Globs on resource attributes that never become labels, besides `process.command*`, ' +
          '`process.executable.path` and `*.description`.',
      ),
      instance_from_address: z
        .boolean()
        .default(true)
        .describe("Sets `instance` to the sender's IP address when no attribute tells its replicas apart."),
    })
    .prefault({})
    .describe('Which OTLP resource attributes become labels.'),
});

export type TenantConfig = z.output<typeof tenantSchema>;
