/** What the operator reports about a MetricMetadataPolicy. */
import { z } from 'zod';
import { commonStatusShape, timestamp } from './policy-kind.ts';

function gauge(used: string, limit: string): z.ZodObject<{ used: z.ZodInt; limit: z.ZodInt }> {
  return z.object({ used: z.int().describe(used), limit: z.int().describe(limit) });
}

const usageSchema = z.object({
  metricsDocumented: z.int().optional().describe('Metadata entries: one for each metric of each service.'),
  conflicts: z
    .int()
    .optional()
    .describe('Metrics whose services disagree on what they mean. `metricmeta catalog conflicts` lists them.'),
  quota: gauge('New or changed entries in the quota window.', 'The quota in force.')
    .optional()
    .describe('Use of the metadata quota on the busiest collector, to within a tenth of the limit.'),
  filter: gauge('Versions in the current generation.', 'Its capacity.')
    .optional()
    .describe('Use of the Bloom filter on the busiest collector, to within a tenth of the limit.'),
  series: gauge('Active series.', 'The limit in force.')
    .optional()
    .describe('Use of `limits.activeSeries` on the busiest collector, to within a tenth of the limit.'),
  topMetrics: z
    .array(
      z.object({
        metric: z.string().describe('The output name.'),
        series: z.int().describe('Approximate number of its series.'),
      }),
    )
    .optional()
    .describe('The metrics with the most series, largest first, while `limits.activeSeries` refuses new ones.'),
  lastRefusal: z
    .object({
      by: z.string().describe('`collector`, or the name of a backend.'),
      reason: z.string().describe('The cause, in one word.'),
      message: z.string().describe('What the refusal said.'),
      at: timestamp.describe('When; it may lag by five minutes while the same refusal repeats.'),
    })
    .optional()
    .describe("The last time that a collector or a backend refused this DataID's samples."),
});

export const policyStatusSchema = z.object({
  ...commonStatusShape,
  collectors: z.string().optional().describe('Collectors that run this generation, of all collectors, such as `2/3`.'),
  revision: z
    .int()
    .optional()
    .describe(
      "The revision of the collectors' config that last changed this policy's part. A new token raises it too.",
    ),
  lastHandledClean: z
    .string()
    .optional()
    .describe('The last value of the annotation `metricmeta.dev/clean` for which every collector has cleaned.'),
  ...usageSchema.shape,
});

export type Usage = z.output<typeof usageSchema>;
export type PolicyStatus = z.output<typeof policyStatusSchema>;
