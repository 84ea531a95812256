import { NONE } from '../../batch/batch.ts';
import type { BatchBuilder } from '../../batch/builder.ts';
import { Rejection } from '../../batch/rejection.ts';
import type { ProtoReader } from '../../wire/proto-reader.ts';
import { tagsOf } from '../../wire/schema.ts';
import { MISS, SpanCache } from '../../wire/span-cache.ts';
import { SpanTable } from '../span-table.ts';
import { toIdentifier } from './base62.ts';
import { NORMAL_LABELS, OTP, RPC_LABELS } from './schema.ts';

const FieldsTag = tagsOf(OTP, 'Fields');
const FieldTag = tagsOf(OTP, 'Field');
const LabelTag = tagsOf(OTP, 'Label');

/** A custom label of one of these names becomes `exported_…`. */
const RESERVED = new Set([...NORMAL_LABELS, 'service_name', 'scope_name']);

/** Reads the three kinds of label. Each method reads from the position to `end`. */
export class Labels {
  readonly #reader: ProtoReader;
  readonly #builder: BatchBuilder;
  readonly #rpcLabels = new SpanCache();
  readonly #customLabels = new SpanCache();
  readonly #customNames: SpanTable<string>;
  // The pair that was read last.
  #number = 0;
  #nameStart = 0;
  #nameEnd = 0;
  #value = '';

  constructor(reader: ProtoReader, builder: BatchBuilder) {
    this.#reader = reader;
    this.#builder = builder;
    this.#customNames = new SpanTable(reader, (start, end) => {
      const name = toIdentifier(reader.bytes.subarray(start, end));
      return RESERVED.has(name) ? `exported_${name}` : name;
    });
  }

  /** Call for each Batch. */
  begin(): void {
    this.#rpcLabels.clear();
    this.#customLabels.clear();
    this.#customNames.clear();
  }

  /** Makes the sender's own labels those that the following sets share. */
  shareNormal(end: number): void {
    const reader = this.#reader;
    const { dictionary, sets } = this.#builder;
    const values: string[] = [];
    for (let fieldEnd; (fieldEnd = reader.seek(FieldsTag.fields, end)) >= 0;) {
      this.#readPair(fieldEnd);
      if (this.#number < NORMAL_LABELS.length) values[this.#number] = this.#value;
    }
    const overrides = NORMAL_LABELS.map((name, number) => dictionary.label(name, values[number] ?? ''));
    // A target is `platform.app.server`.
    const target = values[0] ?? '';
    overrides.push(dictionary.label('service_name', target.slice(target.indexOf('.') + 1)));
    sets.share({ overrides });
  }

  /** Adds a list of RPC labels to the set being made. */
  addRpc(end: number): void {
    const reader = this.#reader;
    for (let fieldEnd; (fieldEnd = reader.seek(FieldsTag.fields, end)) >= 0; reader.pos = fieldEnd) {
      const known = this.#rpcLabels.find(reader, reader.pos, fieldEnd);
      this.#builder.sets.add(known === MISS ? this.#rpcLabels.store(this.#newRpc(fieldEnd)) : known);
    }
  }

  /** Adds one custom label to the set being made. */
  addCustom(end: number): void {
    const known = this.#customLabels.find(this.#reader, this.#reader.pos, end);
    this.#builder.sets.add(known === MISS ? this.#customLabels.store(this.#newCustom(end)) : known);
    this.#reader.pos = end;
  }

  #newRpc(end: number): number {
    this.#readPair(end);
    const name = RPC_LABELS[this.#number];
    return name === undefined ? NONE : this.#builder.dictionary.label(name, this.#value);
  }

  #newCustom(end: number): number {
    const { dictionary, rules } = this.#builder;
    this.#readPair(end);
    if (this.#nameEnd - this.#nameStart > rules.limits.max_label_value_bytes) return Rejection.TooLong;
    return dictionary.label(this.#customNames.get(this.#nameStart, this.#nameEnd), this.#value, 'escape');
  }

  /** Reads a Field or a Label, which differ only in the type of their name. */
  #readPair(end: number): void {
    const reader = this.#reader;
    this.#number = this.#nameStart = this.#nameEnd = 0;
    this.#value = '';
    while (reader.pos < end) {
      const tag = reader.varint(end);
      if (tag === FieldTag.name) {
        this.#number = reader.varint(end);
      } else if (tag === LabelTag.name) {
        this.#nameStart = reader.delimited(end);
        this.#nameEnd = reader.pos;
      } else if (tag === LabelTag.value) {
        this.#value = reader.string(end);
      } else {
        reader.skip(tag, end);
      }
    }
  }
}
