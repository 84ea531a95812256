/** OTLP JSON is rewritten as protobuf, so that one scanner gives both their meaning. */
import { Char, JsonReader } from '../../wire/json-reader.ts';
import { ProtoWriter } from '../../wire/proto-writer.ts';
import { tagOf, type Schema } from '../../wire/schema.ts';
import { enumeration, SCALARS, traceOrSpanId, type ScalarWriter } from './json-scalars.ts';

interface JsonField {
  name: string;
  spelling: Buffer;
  type: string;
  tag: number;
  isRepeated: boolean;
  scalar: ScalarWriter | undefined;
  message: JsonMessage | undefined;
}

/** A message's fields, grouped by the length of their names. */
type JsonMessage = JsonField[][];

/** Levels of message that lie around an attribute's value, and that each level of the value takes. */
const ENVELOPE_LEVELS = 10;
const LEVELS_PER_NESTING = 3;

function compile(schema: Schema): Record<string, JsonMessage> {
  const messages = Object.fromEntries(Object.keys(schema.messages).map((name) => [name, [] as JsonMessage]));
  for (const [messageName, fields] of Object.entries(schema.messages)) {
    for (const [name, field] of Object.entries(fields)) {
      const [, type, rule] = field;
      const names = schema.enums?.[type];
      const scalar = /(trace|span)Id$/i.test(name) ? traceOrSpanId : ((names && enumeration(names)) ?? SCALARS[type]);
      // Protobuf's own field names are forbidden too, and also sent; ignoring them would lose the data silently.
      for (const spelling of new Set([name, name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)])) {
        (messages[messageName]![spelling.length] ??= []).push({
          name,
          spelling: Buffer.from(spelling),
          type,
          tag: tagOf(field, schema),
          isRepeated: rule === 'repeated',
          scalar,
          message: messages[type],
        });
      }
    }
  }
  return messages;
}

export class JsonTranscoder {
  readonly #messages: Record<string, JsonMessage>;
  readonly #json = new JsonReader();
  readonly #out = new ProtoWriter();

  constructor(schema: Schema) {
    this.#messages = compile(schema);
  }

  /** The result is valid until the next call. */
  transcode(body: Buffer, messageName: string, maxNesting: number): Buffer {
    this.#json.open(body);
    this.#out.clear();
    this.#object(this.#messages[messageName]!, ENVELOPE_LEVELS + LEVELS_PER_NESTING * maxNesting);
    this.#json.expectEnd();
    return this.#out.written;
  }

  #object(message: JsonMessage, levels: number): void {
    const json = this.#json;
    if (levels === 0) throw json.tooDeep();
    json.expect(Char.OpenObject);
    if (json.take(Char.CloseObject)) return;
    do {
      json.key();
      const field = fieldNamed(message, json);
      if (field === undefined) json.skipValue(2 * levels);
      else if (json.takeNull()) continue;
      else if (field.isRepeated) this.#array(field, levels);
      else this.#value(field, levels);
    } while (json.hasMore(Char.CloseObject));
  }

  /** Numbers are written one field each, which protobuf allows in place of the packed form. */
  #array(field: JsonField, levels: number): void {
    const json = this.#json;
    if (!json.take(Char.OpenArray)) throw json.error(`"${field.name}" must be an array`);
    if (json.take(Char.CloseArray)) return;
    do this.#value(field, levels);
    while (json.hasMore(Char.CloseArray));
  }

  #value(field: JsonField, levels: number): void {
    const json = this.#json;
    const out = this.#out;
    if (field.message !== undefined) {
      if (json.peek() !== Char.OpenObject) throw json.error(`"${field.name}" must be an object`);
      const start = out.begin(field.tag);
      this.#object(field.message, levels - 1);
      out.end(start);
    } else {
      json.scalar();
      out.varint(field.tag);
      // The value is not repeated in the error, since it may be a token or a password.
      if (!field.scalar!(json, out)) throw json.error(`"${field.name}" is not a valid ${field.type}`);
    }
  }
}

function fieldNamed(message: JsonMessage, json: JsonReader): JsonField | undefined {
  if (json.hasEscapes) return message.flat().find((field) => field.spelling.toString() === json.text());
  const { bytes, start, end } = json;
  const candidates = end - start < message.length ? message[end - start] : undefined;
  if (candidates === undefined) return undefined;
  for (const field of candidates) {
    const spelling = field.spelling;
    let same = 0;
    while (same < spelling.length && spelling[same] === bytes[start + same]) same++;
    if (same === spelling.length) return field;
  }
  return undefined;
}
