/** The MetricRollupRule resource: one entry of a collector's `rollups`. */
import { z } from 'zod';
import { camelKey, camelShape, toConfig } from './policy-fields.ts';
import { commonStatusShape, type ResourceKind } from './policy-kind.ts';
import { rollupFields, rollupSchema, ruleName } from './rollup.ts';

export const MOST_RULES_OF_DATAID = 100;

const { name, dataID, ...settings } = camelShape(rollupFields);

const ruleFields = z.strictObject({
  dataID: dataID.describe("The tenant whose data the rule reads. Its policy must be in the rule's namespace."),
  name: name.optional().describe(`${name.description} Left out, the resource's own name.`),
  ...settings,
});

export type RuleSpec = z.output<typeof ruleFields>;
export type RuleEntry = z.input<typeof rollupFields>;

export function entryOfRule(spec: RuleSpec, resourceName: string): RuleEntry {
  return toConfig(rollupFields, { ...spec, name: spec.name ?? resourceName });
}

/** A collector would refuse the whole policy file for one bad rule, so a spec must pass its checks too. */
export const ruleSpecSchema = ruleFields.superRefine(
  (spec, context) => {
    for (const { path, message } of rollupSchema.safeParse(entryOfRule(spec, 'any')).error?.issues ?? []) {
      context.addIssue({
        code: 'custom',
        path: path.map((key) => (typeof key === 'string' ? camelKey(key) : key)),
        message,
      });
    }
  },
  { when: ({ issues }) => issues.length === 0 },
);

/** A resource's name may be longer than a rule's. */
export function nameProblem(spec: RuleSpec, resourceName: string): string | undefined {
  const isGood = ruleName.safeParse(spec.name ?? resourceName).success;
  return isGood ? undefined : "is too long for a rule's name; shorten it to 128 characters, or set spec.name";
}

export const ruleStatusSchema = z.object({
  ...commonStatusShape,
  collectors: z.string().optional().describe('Collectors that run this generation, of all collectors, such as `2/3`.'),
  revision: z.int().optional().describe("The revision of the collectors' config that last changed this rule."),
  skipped: z
    .array(z.string())
    .optional()
    .describe(
      'Why some input that the rule matched is in no row, such as `unknown_semantics`, since collectors started.',
    ),
});

export type RuleStatus = z.output<typeof ruleStatusSchema>;

export const RULE_KIND: ResourceKind = {
  kind: 'MetricRollupRule',
  plural: 'metricrolluprules',
  shortName: 'mrr',
  description: "Rolls up one DataID's metrics, spans or logs by minute, hour and day, and raises alarms on the result.",
  spec: ruleSpecSchema,
  status: ruleStatusSchema,
  columns: [
    { name: 'DataID', type: 'integer', jsonPath: '.spec.dataID' },
    { name: 'Source', type: 'string', jsonPath: '.spec.source' },
    { name: 'Function', type: 'string', jsonPath: '.spec.function' },
    { name: 'Throttled', type: 'string', jsonPath: '.status.conditions[?(@.type=="Throttled")].reason' },
    { name: 'Collectors', type: 'string', jsonPath: '.status.collectors', priority: 1 },
    { name: 'Suspended', type: 'boolean', jsonPath: '.spec.suspend', priority: 1 },
  ],
};
