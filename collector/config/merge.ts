/** How files combine, and which file a merged key came from. */
import type { KeyPath, Problem } from './error.ts';
import { problemAt, type Layer } from './layer.ts';
import { isFields, type Fields } from './shape.ts';

/** Lists that merge across files, with the fields that tell their items apart. Any other list is replaced. */
const MERGED_LISTS: Record<string, string[]> = {
  tenants: ['dataid'],
  rollups: ['dataid', 'name'],
  'metric_metadata.blocked_dataids': [],
};

function identity(item: unknown, fields: string[]): unknown {
  if (!isFields(item)) return item;
  const values = fields.map((field) => item[field]);
  return values.every((value) => typeof value === 'string' || typeof value === 'number') ? values.join('/') : item;
}

function merge(earlier: unknown, later: unknown, path: string): unknown {
  const fields = MERGED_LISTS[path];
  if (fields && Array.isArray(earlier) && Array.isArray(later)) {
    const items = new Map<unknown, unknown>();
    for (const item of [...earlier, ...later]) {
      const id = identity(item, fields);
      items.set(id, merge(items.get(id), item, `${path}[]`));
    }
    return [...items.values()];
  }
  if (!isFields(earlier) || !isFields(later)) return later;
  const merged = { ...earlier };
  for (const key of Object.keys(later)) merged[key] = merge(earlier[key], later[key], path ? `${path}.${key}` : key);
  return merged;
}

/**
 * The operator checks a team's rule by itself. Mixed with an earlier file's rule of the same name it could be invalid,
 * which would hold up the whole policy file, so it replaces that rule whole.
 */
function withoutReplacedRules(merged: Fields, { revision, value: { rollups } }: Layer): Fields {
  if (revision === undefined || !Array.isArray(rollups) || !Array.isArray(merged.rollups)) return merged;
  const idOf = (rule: unknown): unknown => identity(rule, MERGED_LISTS.rollups!);
  const replaced = new Set(rollups.map(idOf));
  return { ...merged, rollups: merged.rollups.filter((rule) => !replaced.has(idOf(rule))) };
}

export function mergeLayers(layers: readonly Layer[]): Fields {
  return layers.reduce<Fields>(
    (merged, layer) => merge(withoutReplacedRules(merged, layer), layer.value, '') as Fields,
    {},
  );
}

/** Items that one file lists twice, which merging would hide. */
export function repeatedItems(layer: Layer): Problem[] {
  return Object.entries(MERGED_LISTS).flatMap(([key, fields]) => {
    const list = layer.value[key];
    if (!Array.isArray(list)) return [];
    const firstIndex = new Map<unknown, number>();
    return list.flatMap((item, index) => {
      const first = firstIndex.get(identity(item, fields));
      if (first === undefined) firstIndex.set(identity(item, fields), index);
      if (first === undefined || !isFields(item)) return [];
      const message = `duplicate of the entry on line ${layer.lineOf([key, first])}: same ${fields.join(' and ')}`;
      return [problemAt(layer, [key, index], message)];
    });
  });
}

/** As much of a path into the merged config as one layer holds, with that layer's own list indexes. */
function pathInLayer(layer: Layer, merged: Fields, path: KeyPath): KeyPath {
  const found: PropertyKey[] = [];
  let own: unknown = layer.value;
  let whole: unknown = merged;
  for (let key of path) {
    whole = (whole as Fields | undefined)?.[String(key)];
    const fields = MERGED_LISTS[found.join('.')];
    if (fields && Array.isArray(own)) {
      const id = identity(whole, fields);
      key = own.findIndex((item) => identity(item, fields) === id);
    } else if (Array.isArray(own) && own[Number(key)] !== whole) {
      break;
    }
    own = (own as Fields | null)?.[String(key)];
    if (own === undefined) break;
    found.push(key);
  }
  return found;
}

/** Places a problem with the merged config in the last file that comes closest to the key. */
export function locate(layers: readonly Layer[], merged: Fields, path: KeyPath, message: string): Problem {
  const { layer, found } = layers
    .map((layer) => ({ layer, found: pathInLayer(layer, merged, path) }))
    .reduce((best, next) => (next.found.length >= best.found.length ? next : best));
  return problemAt(layer, [...found, ...path.slice(found.length)], message);
}
