/** A MetricRollupRule as the operator keeps it. */
import {
  entryOfRule,
  nameProblem,
  ruleSpecSchema,
  ruleStatusSchema,
  type RuleEntry,
  type RuleSpec,
  type RuleStatus,
} from '../../contract/policy-rule.ts';
import { resourceOf, type KubeObject, type Resource } from './resource.ts';

export interface Rule extends Resource {
  /** The entry of `rollups` that it asks for, or what is wrong with its spec. */
  wanted: RuleEntry | { invalid: string };
  /** These two hold even if the spec is invalid. */
  dataId: unknown;
  isSuspended: boolean;
  status: RuleStatus;
}

function wantedBy(spec: object, name: string): Rule['wanted'] {
  const { data, error } = ruleSpecSchema.safeParse(spec);
  const issue = error?.issues[0];
  if (issue) return { invalid: `${['spec', ...issue.path].join('.')}: ${issue.message}` };
  const problem = nameProblem(data!, name);
  return problem === undefined ? entryOfRule(data!, name) : { invalid: `metadata.name: ${problem}` };
}

export function readRule(object: KubeObject): Rule | undefined {
  if (object.metadata.deletionTimestamp !== undefined) return undefined;
  const spec: Partial<RuleSpec> = object.spec ?? {};
  return {
    ...resourceOf(object),
    wanted: wantedBy(spec, object.metadata.name),
    dataId: spec.dataID,
    isSuspended: spec.suspend === true,
    status: ruleStatusSchema.safeParse(object.status).data ?? {},
  };
}
