/** A custom resource has the fields of a config file in camelCase. This derives the one from the other, both ways. */
import { z } from 'zod';

type CamelKey<Key> = Key extends `${infer Head}_${infer Tail}` ? `${Head}${Capitalize<CamelKey<Tail>>}` : Key;

type Camel<T> = T extends (infer Item)[]
  ? Camel<Item>[]
  : T extends object
    ? { [Key in keyof T as Key extends 'dataid' ? 'dataID' : CamelKey<Key>]: Camel<T[Key]> }
    : T;

type CamelShape<Schema extends z.ZodObject, Fields = Camel<z.input<Schema>>> = {
  [Key in keyof Fields]-?: undefined extends Fields[Key]
    ? z.ZodOptional<z.ZodType<Fields[Key], Fields[Key]>>
    : z.ZodType<Fields[Key], Fields[Key]>;
};

export function camelKey(key: string): string {
  return key.replace(/dataid/, 'dataID').replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
}

function isWrapper(schema: z.core.$ZodType): schema is z.ZodOptional | z.ZodDefault | z.ZodPrefault {
  return schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault;
}

function scalarDefault(schema: z.core.$ZodType): unknown {
  const value = schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault ? schema.def.defaultValue : undefined;
  return typeof value === 'object' ? undefined : value;
}

/** A default becomes a note for the API server, so that what a user left out can still be told from what they set. */
function camelSchema(schema: z.core.$ZodType): z.ZodType {
  const { description } = z.globalRegistry.get(schema) ?? {};
  const notes = description === undefined ? {} : { description };
  if (isWrapper(schema)) {
    const value = scalarDefault(schema);
    const optional = camelSchema(schema.unwrap()).optional();
    return optional.meta(value === undefined ? notes : { ...notes, default: value });
  }
  if (schema instanceof z.ZodObject) return z.strictObject(camelShape(schema)).meta(notes);
  if (schema instanceof z.ZodArray)
    return z.clone(schema, { ...schema.def, element: camelSchema(schema.element) }).meta(notes);
  if (schema instanceof z.ZodRecord)
    return z.clone(schema, { ...schema.def, valueType: camelSchema(schema.valueType) }).meta(notes);
  // The API server converts nothing, so of a value that a config file may spell loosely only the strict form is left.
  if (schema instanceof z.ZodPipe && schema.in instanceof z.ZodTransform) return camelSchema(schema.out);
  return schema as z.ZodType;
}

/** The fields of a config section, with their bounds and descriptions, as a custom resource spells them. */
export function camelShape<Schema extends z.ZodObject>(schema: Schema): CamelShape<Schema> {
  const fields = Object.entries(schema.shape).map(([key, field]) => [camelKey(key), camelSchema(field)]);
  return Object.fromEntries(fields) as CamelShape<Schema>;
}

type Spelling = (configKey: string) => string;

function configValue(schema: z.core.$ZodType, value: unknown, spell: Spelling): unknown {
  if (value === undefined || value === scalarDefault(schema)) return undefined;
  if (isWrapper(schema)) {
    const inner = configValue(schema.unwrap(), value, spell);
    // An empty value differs from none only where there is no default.
    const isDefault = typeof inner === 'object' && Object.keys(inner!).length === 0;
    return isDefault && !(schema instanceof z.ZodOptional) ? undefined : inner;
  }
  if (schema instanceof z.ZodArray) return (value as unknown[]).map((item) => configValue(schema.element, item, spell));
  if (!(schema instanceof z.ZodObject)) return value;
  const entries = Object.entries(schema.shape)
    .map(([key, field]) => [key, configValue(field, (value as Record<string, unknown>)[spell(key)], spell)])
    .filter(([, kept]) => kept !== undefined);
  return Object.fromEntries(entries);
}

/** A config section with its keys in the schema's order, and without defaults and empty lists or maps. */
export function compact<Schema extends z.ZodObject>(schema: Schema, section: z.input<Schema>): z.input<Schema> {
  return configValue(schema, section, (key) => key) as z.input<Schema>;
}

/** The compact config section that a custom resource's `fields` stand for. */
export function toConfig<Schema extends z.ZodObject>(schema: Schema, fields: object): z.input<Schema> {
  return configValue(schema, fields, camelKey) as z.input<Schema>;
}
