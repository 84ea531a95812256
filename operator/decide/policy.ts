/** A MetricMetadataPolicy as the operator keeps it. */
import { policyStatusSchema, type PolicyStatus } from '../../contract/policy-status.ts';
import { CLEAN_ANNOTATION, policyFields, policySpecSchema, type PolicySpec } from '../../contract/policy.ts';
import { resourceOf, type KubeObject, type Resource } from './resource.ts';

export interface Policy extends Resource {
  /** Of an invalid spec, the fields that are valid by themselves. */
  spec: PolicySpec;
  /** What is wrong with the spec. The API server lets one through only if its CRD is of another release. */
  invalid?: string;
  isDefaults: boolean;
  cleanRequest?: string;
  status: PolicyStatus;
}

function validFields(spec: object): PolicySpec {
  const isValid = ([key, value]: [string, unknown]): boolean => policyFields.safeParse({ [key]: value }).success;
  return Object.fromEntries(Object.entries(spec).filter(isValid));
}

/** A policy that waits for someone's finalizer is gone as far as its tokens are concerned. */
export function readPolicy(object: KubeObject): Policy | undefined {
  if (object.metadata.deletionTimestamp !== undefined) return undefined;
  const spec = object.spec ?? {};
  const issue = policySpecSchema.safeParse(spec).error?.issues[0];
  return {
    ...resourceOf(object),
    spec: issue ? validFields(spec) : spec,
    invalid: issue && `${['spec', ...issue.path].join('.')}: ${issue.message}`,
    isDefaults: !('dataID' in spec),
    cleanRequest: object.metadata.annotations?.[CLEAN_ANNOTATION] || undefined,
    status: policyStatusSchema.safeParse(object.status).data ?? {},
  };
}
