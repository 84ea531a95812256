import type { Limits } from '../../../contract/config.ts';
import type { ProtoReader } from '../../wire/proto-reader.ts';
import { malformed } from '../../wire/request-error.ts';
import { tagsOf } from '../../wire/schema.ts';
import { OTLP } from './schema.ts';

const KeyValueTag = tagsOf(OTLP, 'KeyValue');
const ValueTag = tagsOf(OTLP, 'AnyValue');
const ITEM_TAG = tagsOf(OTLP, 'ArrayValue').values;

/** Finds an attribute's key and value in place. Reused, so that an attribute costs no allocation. */
export class KeyValue {
  keyStart = 0;
  keyEnd = 0;
  /** The value's content when `isString`, and otherwise its whole AnyValue message. */
  valueStart = 0;
  valueEnd = 0;
  isString = false;

  /** Reads the message at the reader's position, and leaves the reader at `end`. */
  read(reader: ProtoReader, end: number): this {
    this.keyStart = this.keyEnd = this.valueStart = this.valueEnd = 0;
    for (let at = reader.pos; at < end;) {
      at = reader.field(at, end);
      if (reader.tag === KeyValueTag.key) {
        this.keyStart = reader.pos;
        this.keyEnd = at;
      } else if (reader.tag === KeyValueTag.value) {
        this.valueStart = reader.pos;
        this.valueEnd = at;
      }
    }
    const { valueStart, valueEnd } = this;
    this.isString =
      valueStart < valueEnd && reader.field(valueStart, valueEnd) === valueEnd && reader.tag === ValueTag.stringValue;
    if (this.isString) this.valueStart = reader.pos;
    reader.pos = end;
    return this;
  }

  key(reader: ProtoReader): string {
    return reader.bytes.toString('utf8', this.keyStart, this.keyEnd);
  }

  /** The value in OpenTelemetry's string form. The reader does not move. */
  text(reader: ProtoReader, limits: Limits): string {
    if (this.isString) return reader.bytes.toString('utf8', this.valueStart, this.valueEnd);
    const resume = reader.pos;
    reader.pos = this.valueStart;
    const text = new ValueText(reader, limits).of(this.valueEnd);
    reader.pos = resume;
    return text;
  }
}

/** A scalar as it is written, bytes in base64, and arrays and maps as JSON. */
class ValueText {
  readonly #reader: ProtoReader;
  readonly #maxNesting: number;
  /** Each item adds a byte at least, so past this many the text is too long for a label whatever follows. */
  #itemsLeft: number;

  constructor(reader: ProtoReader, limits: Limits) {
    this.#reader = reader;
    this.#maxNesting = limits.max_nesting;
    this.#itemsLeft = limits.max_label_value_bytes;
  }

  of(end: number, depth = 0): string {
    const reader = this.#reader;
    const quoted = (text: string): string => (depth > 0 ? JSON.stringify(text) : text);
    let text = depth > 0 ? 'null' : '';
    while (reader.pos < end) {
      const tag = reader.varint(end);
      if (tag === ValueTag.stringValue) {
        text = quoted(reader.string(end));
      } else if (tag === ValueTag.boolValue) {
        text = String(reader.varint(end) !== 0);
      } else if (tag === ValueTag.intValue) {
        text = String(reader.bigInt64(end));
      } else if (tag === ValueTag.doubleValue) {
        const value = reader.double(end);
        text = Number.isFinite(value) ? String(value) : quoted(String(value));
      } else if (tag === ValueTag.bytesValue) {
        text = quoted(reader.bytes.toString('base64', reader.delimited(end), reader.pos));
      } else if (tag === ValueTag.arrayValue) {
        text = `[${this.#items(reader.enter(end), depth, (itemEnd) => this.of(itemEnd, depth + 1)).join()}]`;
      } else if (tag === ValueTag.kvlistValue) {
        // Sorted, so that the order in which a sender walks its map makes no new series.
        text = `{${this.#items(reader.enter(end), depth, (itemEnd) => this.#pair(itemEnd, depth + 1))
          .sort()
          .join()}}`;
      } else {
        reader.skip(tag, end);
      }
    }
    return text;
  }

  #items(end: number, depth: number, render: (itemEnd: number) => string): string[] {
    if (depth >= this.#maxNesting) {
      throw malformed(`an attribute's value nests over ${this.#maxNesting} deep (limits.max_nesting)`);
    }
    const items: string[] = [];
    for (let itemEnd; (itemEnd = this.#reader.seek(ITEM_TAG, end)) >= 0 && this.#itemsLeft-- > 0;) {
      items.push(render(itemEnd));
    }
    this.#reader.pos = end;
    return items;
  }

  #pair(end: number, depth: number): string {
    const reader = this.#reader;
    const pair = new KeyValue().read(reader, end);
    reader.pos = pair.valueStart;
    const value = pair.isString
      ? JSON.stringify(reader.bytes.toString('utf8', pair.valueStart, pair.valueEnd))
      : this.of(pair.valueEnd, depth);
    reader.pos = end;
    return `${JSON.stringify(pair.key(reader))}:${value}`;
  }
}
