/** One config file, read but not yet merged or validated. */
import { dirname, resolve } from 'node:path';
import { configSchema, POLICY_FORMAT } from '../../contract/config.ts';
import { ConfigError, type KeyPath, type Problem } from './error.ts';
import { allows, childShape, isFields, knownKeys, shapeOf, unknownKeyMessage } from './shape.ts';
import type { Fields, Shape } from './shape.ts';
import { parseYaml, type YamlDocument } from './yaml.ts';

export interface Layer extends YamlDocument {
  value: Fields;
  /** Set in a policy file, which is the operator's. */
  revision?: number;
}

const CONFIG_SHAPE = shapeOf(configSchema);

/** All that a policy may set. It cannot redirect samples, name a file or open a port. */
const POLICY_KEYS = new Set([
  'version',
  'revision',
  'tenants',
  'tenant_limits',
  'rollups',
  'metric_metadata',
  'handovers',
]);
const POLICY_METADATA_KEYS = new Set([
  'blocked_dataids',
  'dataid_limits',
  'max_updates',
  'max_updates_per_dataid',
  'bloom_capacity',
  'bloom_error_rate',
]);

const NUMBER = /^[-+]?(?:\d+(?:_\d+)*(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?$/i;

/** Reads text as the kind of value that its key takes. Text that is not of that kind is left for validation. */
function typedScalar(text: string, shape: Shape, folder: string): unknown {
  if (shape.typeName === 'path') return text && resolve(folder, text);
  if (shape.typeName === 'string' || shape.type === 'string') return text;
  if (NUMBER.test(text) && (allows(shape, 'integer') || allows(shape, 'number'))) {
    return Number(text.replaceAll('_', ''));
  }
  if (allows(shape, 'boolean') && /^(?:true|yes|on)$/i.test(text)) return true;
  if (allows(shape, 'boolean') && /^(?:false|no|off)$/i.test(text)) return false;
  return text;
}

/** Types the scalars, resolves paths, leaves out keys with no value and reports unknown ones. */
function normalise(document: YamlDocument, problems: Problem[]): unknown {
  const folder = dirname(document.file);

  function walk(value: unknown, shape: Shape, path: KeyPath): unknown {
    if (typeof value === 'string') return typedScalar(value, shape, folder);
    if (Array.isArray(value) && allows(shape, 'array')) {
      return value.map((item, index) => walk(item, childShape(shape, index) ?? {}, [...path, index]));
    }
    if (!isFields(value) || !allows(shape, 'object')) return value;

    const entries: [string, unknown][] = [];
    for (const [key, child] of Object.entries(value)) {
      const known = childShape(shape, key);
      if (known && (child !== null || knownKeys(shape).length === 0)) {
        entries.push([key, walk(child, known, [...path, key])]);
      } else if (!known && !(path.length === 0 && key.startsWith('x-'))) {
        const line = document.lineOf([...path, key]);
        problems.push({ file: document.file, line, path, message: unknownKeyMessage(key, shape) });
      }
    }
    return Object.fromEntries(entries);
  }
  return walk(document.value, CONFIG_SHAPE, []);
}

export function problemAt(document: YamlDocument, path: KeyPath, message: string): Problem {
  return { file: document.file, line: document.lineOf(path), path, message };
}

function policyProblems(layer: Layer): Problem[] {
  const { version, revision, metric_metadata: metadata } = layer.value;
  if (Number(version) > POLICY_FORMAT) {
    return [problemAt(layer, ['version'], `this collector reads formats up to ${POLICY_FORMAT}; upgrade it`)];
  }
  if (version === undefined || !Number.isSafeInteger(revision)) {
    const message = "only the operator's policy file has `version` and `revision`, and it needs both, as whole numbers";
    return [problemAt(layer, [version === undefined ? 'revision' : 'version'], message)];
  }
  const metadataKeys = Object.keys(isFields(metadata) ? metadata : {});
  return [
    ...Object.keys(layer.value).flatMap((key) => (POLICY_KEYS.has(key) ? [] : [[key]])),
    ...metadataKeys.flatMap((key) => (POLICY_METADATA_KEYS.has(key) ? [] : [['metric_metadata', key]])),
  ].map((path) => problemAt(layer, path, 'a policy file (one with `version` and `revision`) may not set this key'));
}

function toLayer(document: YamlDocument): Layer {
  const problems: Problem[] = [];
  const value = normalise(document, problems);
  if (!isFields(value)) throw new ConfigError(problemAt(document, [], 'must be a map, with lines like `key: value`'));

  const layer: Layer = { ...document, value };
  if ('version' in value || 'revision' in value) {
    problems.unshift(...policyProblems(layer));
    layer.revision = Number(value.revision);
  }
  if (problems.length > 0) throw new ConfigError(...problems);
  return layer;
}

export function parseLayer(file: string, text: string): Layer {
  if (text.trim() === '') throw new ConfigError({ file, message: 'is empty; write {} if it is meant to set nothing' });
  const [document = { file, value: {}, lineOf: () => 1 }, second] = parseYaml(file, text);
  if (second) throw new ConfigError(problemAt(second, [], 'a config file holds one document; remove the `---` above'));
  return toLayer(document);
}
