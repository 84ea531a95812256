/** What every custom resource of ours has in common. */
import { z } from 'zod';

export const GROUP = 'metricmeta.dev';
export const VERSION = 'v1alpha1';
export const API_VERSION = `${GROUP}/${VERSION}`;

export interface ResourceKind {
  kind: string;
  plural: string;
  shortName: string;
  description: string;
  spec: z.ZodType;
  status: z.ZodType;
  /** What `kubectl get` shows before Ready, Status and Age. Priority 1 shows only with `-o wide`. */
  columns: { name: string; type: 'integer' | 'string' | 'boolean'; jsonPath: string; priority?: 1 }[];
}

/** One rule, stated once for the API server and once for our own code. */
export interface Rule<Value> {
  cel: string;
  /** Left out for a rule that compares with the stored object, which only the API server can check. */
  holds?: (value: Value) => boolean;
  field: string;
  message: string;
}

export function withRules<Schema extends z.ZodObject>(schema: Schema, rules: Rule<z.output<Schema>>[]): Schema {
  return schema
    .superRefine((value, context) => {
      for (const { holds, field, message } of rules) {
        if (holds?.(value) === false) context.addIssue({ code: 'custom', path: [field], message });
      }
    })
    .meta({
      'x-kubernetes-validations': rules.map(({ cel, field, message }) => ({
        rule: cel,
        fieldPath: `.${field}`,
        message,
      })),
    });
}

/** A list in which no two items have the same `key`. */
export function listBy<Item extends z.ZodObject>(
  key: string & keyof z.output<Item>,
  item: Item,
  maxItems: number,
): z.ZodArray<Item> {
  return z
    .array(item)
    .max(maxItems)
    .superRefine((items, context) => {
      const seen = new Set<unknown>();
      for (const [index, { [key]: id }] of items.entries()) {
        if (seen.has(id)) context.addIssue({ code: 'custom', path: [index, key], message: 'is listed twice' });
        seen.add(id);
      }
    })
    .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': [key] });
}

const NAME_ADVICE = 'use lower-case letters, digits and "-", with a letter or digit at each end';

export const namespaceName = z
  .string()
  .max(63)
  .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/, NAME_ADVICE);

export const objectName = z
  .string()
  .max(253)
  .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/, NAME_ADVICE);

export const timestamp = z.string().meta({ format: 'date-time' });

const conditionSchema = z.object({
  type: z.string().describe('Ready, Reconciling, Stalled or Throttled.'),
  status: z.enum(['True', 'False', 'Unknown']).describe('Whether the condition holds.'),
  reason: z.string().describe('The cause, in one word, for scripts.'),
  message: z.string().describe('The cause, and what to do about it.'),
  observedGeneration: z.int().describe('The generation that the condition is about.'),
  lastTransitionTime: timestamp.describe('When `status` last changed.'),
});

export type Condition = z.output<typeof conditionSchema>;

export const commonStatusShape = {
  // With this default, `helm --wait` and other readers of status wait for the operator.
  observedGeneration: z
    .int()
    .optional()
    .meta({ default: -1, description: 'The last generation that the operator saw.' }),
  conditions: listBy('type', conditionSchema, 8)
    .optional()
    .describe('Ready is always present; Reconciling, Stalled and Throttled only while they are true.'),
};

const labels = z.record(z.string(), z.string()).optional();

/** A whole manifest, checked as the API server would check its creation. */
export function manifestSchema({ kind, spec }: ResourceKind): z.ZodObject {
  return z.strictObject({
    apiVersion: z.literal(API_VERSION),
    kind: z.literal(kind),
    metadata: z.looseObject({ name: objectName, namespace: namespaceName.optional(), labels, annotations: labels }),
    spec,
    status: z.looseObject({}).optional(),
  });
}
