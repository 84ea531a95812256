/** The JSON Schema form of a zod schema, which unlike zod's own can be walked without knowing its wrappers. */
import { closest } from 'fastest-levenshtein';
import { z } from 'zod';
import { showKey } from './error.ts';

export interface Shape {
  type?: string | string[];
  /** Our name for a kind of value, such as `duration` or `path`. */
  typeName?: string;
  description?: string;
  default?: unknown;
  /** A default that adapts to other keys, and so is not one to the schema. */
  usualDefault?: unknown;
  const?: unknown;
  enum?: unknown[];
  minimum?: number;
  maximum?: number;
  exclusiveMinimum?: number;
  exclusiveMaximum?: number;
  maxItems?: number;
  properties?: Record<string, Shape>;
  required?: string[];
  additionalProperties?: Shape | boolean;
  items?: Shape;
  anyOf?: Shape[];
  oneOf?: Shape[];
}

export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The shape of what users write, before any transform. */
export function shapeOf(schema: z.ZodType): Shape {
  return z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }) as Shape;
}

/** The members of a union, or the shape itself. */
export function alternatives(shape: Shape): Shape[] {
  return (shape.anyOf ?? shape.oneOf)?.flatMap(alternatives) ?? [shape];
}

export function allows(shape: Shape, type: string): boolean {
  return alternatives(shape).some((member) => member.type?.includes(type));
}

export function knownKeys(shape: Shape): string[] {
  return alternatives(shape).flatMap((member) => Object.keys(member.properties ?? {}));
}

/** The shape of a key's or an index's value; undefined if there is no such key. */
export function childShape(shape: Shape, key: PropertyKey): Shape | undefined {
  for (const { items, properties = {}, additionalProperties } of alternatives(shape)) {
    if (typeof key === 'number' && items) return items;
    if (Object.hasOwn(properties, key)) return properties[String(key)];
    if (typeof additionalProperties === 'object') return additionalProperties;
  }
  return undefined;
}

export function unknownKeyMessage(key: string, shape: Shape): string {
  const known = knownKeys(shape);
  const advice = known.length > 0 ? `; the nearest known key is "${closest(key.slice(0, 100), known)}"` : '';
  return `unknown key "${showKey(key)}"${advice}`;
}
