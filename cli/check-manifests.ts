/** Checks our custom resources as the API server would, and as the operator would among themselves. */
import { closest } from 'fastest-levenshtein';
import type { Tags } from 'yaml';
import type { z } from 'zod';
import type { Problem } from '../collector/config/error.ts';
import { wordIssue } from '../collector/config/issues.ts';
import { problemAt } from '../collector/config/layer.ts';
import { childShape, isFields, shapeOf, unknownKeyMessage, type Fields } from '../collector/config/shape.ts';
import type { Dialect, YamlDocument } from '../collector/config/yaml.ts';
import { GROUP, manifestSchema, type ResourceKind } from '../contract/policy-kind.ts';
import { nameProblem, RULE_KIND, type RuleSpec } from '../contract/policy-rule.ts';
import { POLICY_KIND, RESOURCE_KINDS } from '../contract/policy.ts';

export interface Manifest extends YamlDocument {
  value: Fields;
}

/** kubectl reads YAML 1.1, in which `no` is a boolean, but leaves dates as text. */
export const KUBECTL_DIALECT: Dialect = {
  schema: 'yaml-1.1',
  customTags: (tags: Tags) => tags.filter((tag) => typeof tag === 'string' || !tag.tag.endsWith(':timestamp')),
};

const KINDS = new Map(
  RESOURCE_KINDS.map((kind) => {
    const schema = manifestSchema(kind);
    return [kind.kind, { schema, shape: shapeOf(schema) }];
  }),
);

export function isManifest(document: YamlDocument): document is Manifest {
  return isFields(document.value) && ('apiVersion' in document.value || 'kind' in document.value);
}

/** The resources in a manifest, or in its `items`, that are meant for us. */
export function ownResources(manifest: Manifest): Manifest[] {
  const { apiVersion, kind, items } = manifest.value;
  if (String(kind).endsWith('List') && Array.isArray(items)) {
    return items
      .map((value, index): YamlDocument => ({
        file: manifest.file,
        value,
        lineOf: (path) => manifest.lineOf(['items', index, ...path]),
      }))
      .filter(isManifest)
      .flatMap(ownResources);
  }
  return KINDS.has(String(kind)) || String(apiVersion).startsWith(GROUP) ? [manifest] : [];
}

/** The API server takes a field with no value as left out. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isFields(value)) return value;
  const entries = Object.entries(value).filter(([, child]) => child !== null);
  return Object.fromEntries(entries.map(([key, child]) => [key, withoutNulls(child)]));
}

/** Unlike a config file, a manifest takes its types from how values are written. */
function wordManifestIssue(issue: z.core.$ZodRawIssue): string | undefined {
  const message = wordIssue(issue);
  if (issue.code !== 'invalid_type' || issue.input === undefined || typeof issue.input === 'object') return message;
  if (issue.expected === 'string') return `${message}; put it in quotes`;
  const isQuoted = typeof issue.input === 'string' && /^([\d.]+|true|false)$/.test(issue.input);
  return isQuoted && issue.expected !== 'array' ? `${message}, without quotes` : message;
}

function schemaProblems(resource: Manifest): Problem[] {
  const name = String(resource.value.kind);
  const kind = KINDS.get(name);
  if (!kind) return [problemAt(resource, ['kind'], `unknown kind; the nearest is ${closest(name, [...KINDS.keys()])}`)];

  const { error } = kind.schema.safeParse(withoutNulls(resource.value), { error: wordManifestIssue });
  return (error?.issues ?? []).flatMap((issue) => {
    if (issue.code !== 'unrecognized_keys') return [problemAt(resource, issue.path, issue.message)];
    const shape = issue.path.reduce((parent, key) => childShape(parent, key) ?? {}, kind.shape);
    return issue.keys.map((key) => ({
      ...problemAt(resource, issue.path, unknownKeyMessage(key, shape)),
      line: resource.lineOf([...issue.path, key]),
    }));
  });
}

function dataIdConflicts(policies: Manifest[]): Problem[] {
  const owners = new Map<unknown, { id: string; policy: Manifest }>();
  return policies.flatMap((policy) => {
    const { spec, metadata } = policy.value as { spec: Fields; metadata: { name: string; namespace?: string } };
    const id = `${metadata.namespace}/${metadata.name}`;
    const owner = owners.getOrInsert(spec.dataID, { id, policy });
    if (typeof spec.dataID !== 'number' || owner.id === id) return [];
    const place = `${owner.policy.file}:${owner.policy.lineOf(['spec', 'dataID'])}`;
    return [problemAt(policy, ['spec', 'dataID'], `the policy at ${place} has this DataID too`)];
  });
}

/** A rule whose policy is in none of the files passes: the policy may be in the cluster already. */
function ruleProblems(rules: Manifest[], policies: Manifest[]): Problem[] {
  const namespaceOf = ({ value }: Manifest): unknown => (value.metadata as Fields).namespace;
  const policyOf = new Map(policies.map((policy) => [(policy.value.spec as Fields).dataID, policy]));
  const holders = new Map<string, Manifest>();
  const nameOf = ({ value }: Manifest): string => (value.metadata as { name: string }).name;
  return rules.flatMap((rule) => {
    const spec = withoutNulls(rule.value.spec) as RuleSpec;
    const tooLong = nameProblem(spec, nameOf(rule));
    if (tooLong) return [problemAt(rule, ['metadata', 'name'], tooLong)];

    const policy = policyOf.get(spec.dataID);
    if (policy && namespaceOf(policy) && namespaceOf(rule) && namespaceOf(policy) !== namespaceOf(rule)) {
      const message = `the policy of DataID ${spec.dataID} is in namespace ${String(namespaceOf(policy))}, and its rules must be too`;
      return [problemAt(rule, ['metadata', 'namespace'], message)];
    }
    const key = `${spec.dataID}/${spec.name ?? nameOf(rule)}`;
    const holder = holders.getOrInsert(key, rule);
    if (nameOf(holder) === nameOf(rule)) return [];
    return [
      problemAt(rule, ['spec'], `the rule at ${holder.file}:${holder.lineOf(['spec'])} has this DataID and name too`),
    ];
  });
}

/** The spec of a roll-up rule that is valid by itself. */
export function ruleSpecOf(resource: Manifest): RuleSpec | undefined {
  const isRule = resource.value.kind === RULE_KIND.kind && schemaProblems(resource).length === 0;
  return isRule ? (withoutNulls(resource.value.spec) as RuleSpec) : undefined;
}

export function resourceProblems(resources: Manifest[]): Problem[] {
  const checked = resources.map((resource) => ({ resource, problems: schemaProblems(resource) }));
  const valid = ({ kind }: ResourceKind): Manifest[] =>
    checked.flatMap(({ resource, problems }) =>
      problems.length === 0 && resource.value.kind === kind ? [resource] : [],
    );
  return [
    ...checked.flatMap(({ problems }) => problems),
    ...dataIdConflicts(valid(POLICY_KIND)),
    ...ruleProblems(valid(RULE_KIND), valid(POLICY_KIND)),
  ];
}
