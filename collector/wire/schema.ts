/** Protobuf messages as plain tables, from which scanners take their tags and protobufjs its descriptors. */
import protobuf from 'protobufjs/light.js';
import { tag, Wire } from './proto-reader.ts';

/** A field's number and type: a scalar's name, or the name of a message or enum in the same schema. */
export type Field = readonly [id: number, type: string, rule?: 'repeated' | 'optional'];
export type Message = Readonly<Record<string, Field>>;

export interface Schema {
  readonly messages: Readonly<Record<string, Message>>;
  /** Each enum's names, by their numbers from 0. */
  readonly enums?: Readonly<Record<string, readonly string[]>>;
}

const SCALAR_WIRE_TYPES: Readonly<Record<string, number>> = {
  bool: Wire.Varint,
  int32: Wire.Varint,
  uint32: Wire.Varint,
  sint32: Wire.Varint,
  int64: Wire.Varint,
  uint64: Wire.Varint,
  sint64: Wire.Varint,
  double: Wire.Fixed64,
  fixed64: Wire.Fixed64,
  sfixed64: Wire.Fixed64,
  fixed32: Wire.Fixed32,
  float: Wire.Fixed32,
};

/** The tag of one value. Packed numbers have the tag that `packed` gives. */
export function tagOf([id, type]: Field, schema: Schema): number {
  return tag(id, schema.enums?.[type] === undefined ? (SCALAR_WIRE_TYPES[type] ?? Wire.Delimited) : Wire.Varint);
}

export function packed(fieldTag: number): number {
  return (fieldTag & ~7) | Wire.Delimited;
}

export function tagsOf<S extends Schema, Name extends keyof S['messages'] & string>(
  schema: S,
  name: Name,
): Readonly<Record<keyof S['messages'][Name], number>> {
  const tags = Object.entries(schema.messages[name]!).map(([key, field]) => [key, tagOf(field, schema)]);
  // Spread, since the optimiser folds the properties of a plain literal but not of what `fromEntries` makes.
  return { ...Object.fromEntries(tags) } as Record<keyof S['messages'][Name], number>;
}

/** For messages off the hot path, which protobufjs encodes and decodes. */
export function protobufTypeOf<S extends Schema>(schema: S, name: keyof S['messages'] & string): protobuf.Type {
  const root = new protobuf.Root();
  for (const [enumName, names] of Object.entries(schema.enums ?? {})) {
    root.add(new protobuf.Enum(enumName, Object.fromEntries(names.map((value, number) => [value, number]))));
  }
  for (const [messageName, fields] of Object.entries(schema.messages)) {
    const descriptor: protobuf.IType = { edition: 'proto3', fields: {}, oneofs: {} };
    for (const [key, [id, type, rule]] of Object.entries(fields)) {
      descriptor.fields[key] = { id, type, ...(rule === 'repeated' && { rule }) };
      if (rule === 'optional') descriptor.oneofs![`_${key}`] = { oneof: [key] };
    }
    root.add(protobuf.Type.fromJSON(messageName, descriptor));
  }
  return root.lookupType(name);
}
