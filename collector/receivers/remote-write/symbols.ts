import { NONE } from '../../batch/batch.ts';
import type { BatchBuilder } from '../../batch/builder.ts';
import { IdColumn } from '../../batch/columns.ts';
import { Rejection } from '../../batch/rejection.ts';
import type { ProtoReader } from '../../wire/proto-reader.ts';
import { REMOTE_WRITE } from '../../wire/remote-write.ts';
import { malformed, tooLarge } from '../../wire/request-error.ts';
import { tagsOf } from '../../wire/schema.ts';
import { isNameKey } from '../prometheus/label-pair.ts';
import { TupleTable } from '../prometheus/tables.ts';

const SYMBOLS_TAG = tagsOf(REMOTE_WRITE, 'RequestV2').symbols;
/** What is kept of each symbol. `NameRef` and `Label` are those of the last label that had it as its value. */
const Field = { Start: 0, End: 1, NameRef: 2, Label: 3, Text: 4 } as const;
const FIELDS = 5;

/** A version 2 request's strings. Each enters the dictionary when it is first used. */
export class Symbols {
  readonly #reader: ProtoReader;
  readonly #builder: BatchBuilder;
  readonly #symbols = new IdColumn();
  readonly #pairs = new TupleTable();
  readonly #labels = new IdColumn();
  count = 0;

  constructor(reader: ProtoReader, builder: BatchBuilder) {
    this.#reader = reader;
    this.#builder = builder;
  }

  /** Finds the symbols, which may stand anywhere in the request. */
  begin(): void {
    const reader = this.#reader;
    const symbols = this.#symbols;
    symbols.clear();
    this.#pairs.clear();
    this.#labels.clear();
    const { max_batch_bytes: limit } = this.#builder.rules.limits;
    for (let end; (end = reader.seek(SYMBOLS_TAG, reader.bytes.length)) >= 0; reader.pos = end) {
      if (symbols.length === 0 && end > reader.pos) throw malformed('the first symbol must be the empty string');
      if (symbols.byteLength > limit) throw tooLarge(`the symbols take over ${limit} bytes (limits.max_batch_bytes)`);
      symbols.push(reader.pos);
      symbols.push(end);
      for (let field = Field.NameRef; field < FIELDS; field++) symbols.push(0);
    }
    this.count = symbols.length / FIELDS;
  }

  startOf(ref: number): number {
    return this.#symbols.items[FIELDS * ref + Field.Start]!;
  }

  endOf(ref: number): number {
    return this.#symbols.items[FIELDS * ref + Field.End]!;
  }

  isNameKey(ref: number): boolean {
    return ref < this.count && isNameKey(this.#reader, this.startOf(ref), this.endOf(ref));
  }

  /** A label's id, `NONE` or a `Rejection`. */
  label(nameRef: number, valueRef: number): number {
    if (nameRef >= this.count || valueRef >= this.count) return Rejection.BadReference;
    const symbols = this.#symbols.items;
    const at = FIELDS * valueRef;
    // Most values only ever have one name.
    if (symbols[at + Field.NameRef] !== nameRef + 1) {
      symbols[at + Field.NameRef] = nameRef + 1;
      symbols[at + Field.Label] = this.#findLabel(nameRef, valueRef);
    }
    return symbols[at + Field.Label]! | 0;
  }

  #findLabel(nameRef: number, valueRef: number): number {
    const entry = this.#pairs.intern(nameRef, valueRef);
    if (!this.#pairs.isNew) return this.#labels.items[entry]!;
    const label = this.#builder.dictionary.labelFromBytes(
      this.#reader,
      this.startOf(nameRef),
      this.endOf(nameRef),
      this.startOf(valueRef),
      this.endOf(valueRef),
      'verbatim',
    );
    this.#labels.push(label);
    // A reference of one byte can add a label of many kilobytes.
    this.#builder.checkSizeAfter(1);
    return label;
  }

  /** The dictionary id of a name, help text or unit. */
  text(ref: number): number {
    if (ref === 0) return NONE;
    const { dictionary } = this.#builder;
    return (this.#symbols.items[FIELDS * ref + Field.Text] ||= dictionary.bytes(
      this.#reader,
      this.startOf(ref),
      this.endOf(ref),
    ));
  }
}
