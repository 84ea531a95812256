/** The MetricMetadataPolicy resource: one DataID's settings or, with no DataID, those of the whole collector. */
import { z } from 'zod';
import { camelShape } from './policy-fields.ts';
import { GROUP, listBy, manifestSchema, namespaceName, objectName, withRules } from './policy-kind.ts';
import type { ResourceKind, Rule } from './policy-kind.ts';
import { RULE_KIND } from './policy-rule.ts';
import { policyStatusSchema } from './policy-status.ts';
import { tenantSchema } from './tenant.ts';
import { dataId } from './values.ts';

/** A new value asks every collector to publish the DataID's metadata afresh. */
export const CLEAN_ANNOTATION = `${GROUP}/clean`;

export const DEFAULT_SECRET_KEY = 'token';
export const MOST_BLOCKED_DATAIDS = 4096;

const secretRefSchema = z.strictObject({
  name: objectName.describe("Name of a Secret in the policy's namespace."),
  key: z
    .string()
    .max(253)
    .regex(/^[-._a-zA-Z0-9]+$/, 'use letters, digits, "-", "_" and "."')
    .optional()
    .meta({ default: DEFAULT_SECRET_KEY, description: 'The key that holds the token.' }),
});

const secretRefs = z.array(secretRefSchema).max(8).optional();

const { dataID, limits, bloom, ...settings } = camelShape(
  tenantSchema.omit({ token_sha256: true, read_token_sha256: true }),
);

const tenantShape = {
  tokenSecretRefs: secretRefs.describe('Tokens that may write and read this DataID. List two to rotate without a gap.'),
  readTokenSecretRefs: secretRefs.describe('Tokens that may only read this DataID.'),
  ...settings,
};

const quota = z.int32().min(0);
const size = z.int32().min(1);

function ceiling(schema: z.ZodInt32, field: string, otherwise: string): z.ZodOptional<z.ZodInt32> {
  return schema.optional().describe(`Highest \`${field}\`. Left out: ten times the default, ${otherwise}.`);
}

const defaultsShape = {
  blockedDataIDs: z
    .array(dataId)
    .max(MOST_BLOCKED_DATAIDS)
    .optional()
    .describe('Defaults policy only. DataIDs whose metadata is not recorded, whatever their own policies say.'),
  dataIDLimits: listBy(
    'dataID',
    z.strictObject({
      dataID: dataId.describe('The DataID.'),
      maxUpdates: quota.describe('Its quota; 0 takes no metadata.'),
    }),
    1024,
  )
    .optional()
    .describe("Defaults policy only. Metadata quotas that beat a DataID's own policy."),
  globalMaxUpdates: size
    .optional()
    .describe('Defaults policy only. New or changed entries that each collector takes per window from all DataIDs.'),
  ceilings: z
    .strictObject({
      maxUpdates: ceiling(quota, 'limits.maxUpdates', 'or 100,000'),
      samplesPerSecond: ceiling(size, 'limits.samplesPerSecond', 'or any'),
      activeSeries: ceiling(size, 'limits.activeSeries', 'or 10,000,000'),
      bloomCapacity: ceiling(size, 'bloom.capacity', 'or 1,000,000'),
    })
    .optional()
    .describe('Defaults policy only. The most that any other policy may ask for; one that asks for more is Stalled.'),
  dataIDOwners: listBy(
    'dataID',
    z.strictObject({
      dataID: dataId.describe('The DataID.'),
      namespace: namespaceName.describe('The only namespace whose policies may use it.'),
    }),
    512,
  )
    .optional()
    .describe(
      'Defaults policy only. Reserves DataIDs for namespaces. Taking one from another namespace first deletes ' +
        'all that the collectors hold for it.',
    ),
};

export const policyFields = z.strictObject({
  dataID: dataID
    .optional()
    .describe(
      "The tenant's number, which every series that it sends carries as the label `dataid`. It cannot be changed. " +
        "Left out, this is the defaults policy, which counts only in the operator's namespace.",
    ),
  ...tenantShape,
  limits: limits.describe('Limits of this DataID. In the defaults policy, limits for DataIDs that set none.'),
  bloom: bloom.describe(`${bloom.description} In the defaults policy, the size for DataIDs that set none.`),
  ...defaultsShape,
});

export type PolicySpec = z.output<typeof policyFields>;
export type SecretRef = z.output<typeof secretRefSchema>;

/** The API server fills in defaults before it checks rules, so a field at its default counts as not set. */
function needsDataId([field, schema]: [string, z.ZodType]): Rule<Record<string, unknown>> {
  const unset = schema.meta()?.default;
  const isUnset = unset === undefined ? `!has(self.${field})` : `self.${field} == ${JSON.stringify(unset)}`;
  return {
    cel: `has(self.dataID) || ${isUnset}`,
    holds: (spec) => spec.dataID !== undefined || (spec[field] ?? unset) === unset,
    field,
    message: 'needs dataID; a policy without one is the defaults policy',
  };
}

function forbidsDataId(field: string): Rule<Record<string, unknown>> {
  return {
    cel: `!has(self.dataID) || !has(self.${field})`,
    holds: (spec) => spec.dataID === undefined || spec[field] === undefined,
    field,
    message: 'belongs in the defaults policy, which has no dataID',
  };
}

export const policySpecSchema = withRules(policyFields, [
  {
    cel: 'has(self.dataID) ? has(oldSelf.dataID) && self.dataID == oldSelf.dataID : !has(oldSelf.dataID)',
    field: 'dataID',
    message: 'is immutable; create another policy instead',
  },
  ...Object.entries(tenantShape).map(needsDataId),
  ...Object.keys(defaultsShape).map(forbidsDataId),
]);

export const POLICY_KIND: ResourceKind = {
  kind: 'MetricMetadataPolicy',
  plural: 'metricmetadatapolicies',
  shortName: 'mmp',
  description:
    "Admits one DataID to metricmeta's collectors, with its tokens, limits and blocks. " +
    'Without a DataID, it holds the defaults and ceilings of all others.',
  spec: policySpecSchema,
  status: policyStatusSchema,
  columns: [
    { name: 'DataID', type: 'integer', jsonPath: '.spec.dataID' },
    { name: 'Collectors', type: 'string', jsonPath: '.status.collectors' },
    { name: 'Metrics', type: 'integer', jsonPath: '.status.metricsDocumented' },
    { name: 'Throttled', type: 'string', jsonPath: '.status.conditions[?(@.type=="Throttled")].reason' },
    { name: 'Conflicts', type: 'integer', jsonPath: '.status.conflicts', priority: 1 },
    { name: 'Suspended', type: 'boolean', jsonPath: '.spec.suspend', priority: 1 },
    { name: 'Blocked', type: 'boolean', jsonPath: '.spec.blocked', priority: 1 },
  ],
};

export const policyManifestSchema = manifestSchema(POLICY_KIND);

/** Every custom resource that the operator serves. */
export const RESOURCE_KINDS = [POLICY_KIND, RULE_KIND];
