/** The CustomResourceDefinitions, from the schemas that the operator and `metricmeta check` validate with. */
import { stringify } from 'yaml';
import { z } from 'zod';
import { GROUP, VERSION, type ResourceKind } from '../contract/policy-kind.ts';
import { RESOURCE_KINDS } from '../contract/policy.ts';

/** Kubernetes takes a "structural" subset of OpenAPI 3.0, and prunes unknown fields by itself. */
function makeStructural(node: Record<string, unknown>): void {
  if (node.properties) delete node.additionalProperties;
  delete node.typeName;
  if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
  if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;
  if (node.type === 'integer') node.format = node.maximum === undefined ? 'int64' : 'int32';
}

function openApi(schema: z.ZodType): object {
  const json = JSON.stringify(z.toJSONSchema(schema, { target: 'openapi-3.0', io: 'input' }));
  return JSON.parse(json, (key, node) => {
    if (key !== 'properties' && node?.type !== undefined) makeStructural(node);
    return node;
  });
}

function definition({ kind, plural, shortName, description, spec, status, columns }: ResourceKind): object {
  const ready = '.status.conditions[?(@.type=="Ready")]';
  const version = {
    name: VERSION,
    served: true,
    storage: true,
    subresources: { status: {} },
    additionalPrinterColumns: [
      ...columns,
      { name: 'Ready', type: 'string', jsonPath: `${ready}.status` },
      { name: 'Status', type: 'string', jsonPath: `${ready}.message` },
      { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
    ],
    schema: {
      openAPIV3Schema: {
        type: 'object',
        description,
        required: ['spec'],
        properties: {
          apiVersion: { type: 'string' },
          kind: { type: 'string' },
          metadata: { type: 'object' },
          spec: { description: 'What is asked for.', ...openApi(spec) },
          status: {
            description: 'What the operator last saw.',
            default: { observedGeneration: -1 },
            ...openApi(status),
          },
        },
      },
    },
  };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${GROUP}` },
    spec: {
      group: GROUP,
      scope: 'Namespaced',
      names: {
        kind,
        listKind: `${kind}List`,
        plural,
        singular: kind.toLowerCase(),
        shortNames: [shortName],
        categories: ['metricmeta'],
      },
      versions: [version],
    },
  };
}

/** Each file's content by its path in the repository. */
export function generateCrds(): Record<string, string> {
  const header = '# Written by `make generate` from contract/. Do not edit.\n';
  return Object.fromEntries(
    RESOURCE_KINDS.map((kind) => [
      `crds/${kind.plural}.yaml`,
      // Kubernetes reads YAML 1.1, in which more words need quotes to stay text.
      header + stringify(definition(kind), { version: '1.1', lineWidth: 120, aliasDuplicateObjects: false }),
    ]),
  );
}
