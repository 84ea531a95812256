/** Reference pages, written from the schemas. */
import { parse } from 'yaml';
import { alternatives, shapeOf, type Shape } from '../collector/config/shape.ts';
import { configSchema } from '../contract/config.ts';

const NOTICE = '<!-- Written by `make generate` from contract/. Do not edit. -->';

const code = (value: unknown): string => `\`${typeof value === 'string' ? value : JSON.stringify(value)}\``;

function range({ minimum, maximum, exclusiveMinimum: above, exclusiveMaximum: below }: Shape): string {
  // OpenAPI 3.0 marks a bound as exclusive with a flag, where JSON Schema gives the number.
  const bound = (word: string, strictWord: string, limit?: number, strict?: number | boolean): string[] => {
    if (typeof strict === 'number') return [`${strictWord} ${strict}`];
    return limit === undefined || Math.abs(limit) >= 2 ** 31 - 1 ? [] : [`${strict ? strictWord : word} ${limit}`];
  };
  return [...bound('≥', '>', minimum, above), ...bound('≤', '<', maximum, below)].map((text) => ` ${text}`).join(',');
}

function typeOf(shape: Shape): string {
  if (shape.typeName) return shape.typeName;
  if (shape.enum || 'const' in shape) return (shape.enum ?? [shape.const]).map(code).join(', ');
  if (shape.anyOf ?? shape.oneOf) return [...new Set(alternatives(shape).map(typeOf))].join(' or ');
  if (shape.items) return `list of ${shape.maxItems ? `up to ${shape.maxItems} × ` : ''}${typeOf(shape.items)}`;
  if (typeof shape.additionalProperties === 'object' && !shape.properties) {
    return `map of ${typeOf(shape.additionalProperties)}`;
  }
  return [shape.type ?? 'any'].flat().join(' or ').replace('object', 'map') + range(shape);
}

function defaultOf(shape: Shape, required: boolean): string {
  const value = shape.default ?? shape.usualDefault;
  if (value === undefined) return required ? 'required' : '';
  return /^(\{\}|\[\])$/.test(JSON.stringify(value)) ? '' : code(value);
}

function fieldsOf(shape: Shape): [key: string, shape: Shape, required: boolean][] {
  return alternatives(shape.items ?? shape).flatMap(({ properties = {}, required = [] }) =>
    Object.entries(properties).map(([key, field]): [string, Shape, boolean] => [key, field, required.includes(key)]),
  );
}

/** A row for each field, each followed by the rows of its own fields. */
function rows(fields: ReturnType<typeof fieldsOf>, prefix = ''): string[] {
  return fields.flatMap(([key, field, required]) => {
    const cells = [code(prefix + key), typeOf(field), defaultOf(field, required), field.description ?? ''];
    const row = `| ${cells.map((cell) => cell.replaceAll('|', '\\|').replaceAll('\n', ' ')).join(' | ')} |`;
    return [row, ...rows(fieldsOf(field), `${prefix}${key}${field.items ? '[]' : ''}.`)];
  });
}

function table(fields: ReturnType<typeof fieldsOf>): string {
  return ['| Key | Type | Default | Meaning |', '| --- | --- | --- | --- |', ...rows(fields)].join('\n');
}

function page(...blocks: (string | undefined)[]): string {
  return `${[NOTICE, ...blocks].filter(Boolean).join('\n\n')}\n`;
}

export function configReference(): string {
  const fields = fieldsOf(shapeOf(configSchema));
  const sections = fields.filter(([, field]) => fieldsOf(field).length > 0);
  return page(
    '# Config reference',
    "Every key of a collector's config. [Configuration](../configuration.md) says how files merge and reload, and " +
      'how to write a duration, a size, a path and an address.',
    table(fields.filter((field) => !sections.includes(field))),
    ...sections.flatMap(([key, section]) => [
      `## ${code(key)}`,
      `${section.description ?? ''}${section.items ? ' A list, in which each item has these keys.' : ''}`,
      table(fieldsOf(section)),
    ]),
  );
}

interface Definition {
  spec: {
    group: string;
    names: { kind: string; shortNames: string[] };
    versions: { name: string; schema: { openAPIV3Schema: Shape } }[];
  };
}

export function crdReference(definitions: string[]): string {
  const kinds = definitions.map((text) => (parse(text, { version: '1.1' }) as Definition).spec);
  return page(
    '# Custom resource reference',
    'Every field of the resources that the operator reads. [Policies](../policies.md) shows them in use.',
    ...kinds.flatMap(({ group, names, versions }) =>
      versions.flatMap(({ name, schema: { openAPIV3Schema: schema } }) => [
        `## ${names.kind}`,
        schema.description,
        `API version ${code(`${group}/${name}`)}; short name ${names.shortNames.map(code).join(', ')}.`,
        ...['spec', 'status'].flatMap((part) => [`### ${code(part)}`, table(fieldsOf(schema.properties![part]!))]),
      ]),
    ),
  );
}
