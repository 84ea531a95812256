import type { NameFilter } from '../../../contract/globs.ts';
import { NONE } from '../../batch/batch.ts';
import type { BatchBuilder } from '../../batch/builder.ts';
import { cutEventText } from '../../batch/event-text.ts';
import { NameOrder } from '../../batch/name-order.ts';
import { Rejection } from '../../batch/rejection.ts';
import type { ProtoReader } from '../../wire/proto-reader.ts';
import { MISS, SpanCache } from '../../wire/span-cache.ts';
import { KeyValue } from './key-value.ts';

/** Where a message's attributes lie. Fields with other tags may stand between them. */
export class AttributeSpan {
  tag = 0;
  start = 0;
  end = 0;
}

export interface AttributeRules {
  /** Decides by key, where not every attribute becomes a label. */
  isLabel?: NameFilter;
  /** Only keys of this length are put to `isLabel`, which saves making a string of the others. */
  filteredKeyBytes?: number;
  /** Spells label names, where the usual naming rules do not apply. */
  labelName?: (key: string) => string;
  /** A value over the limit is cut short, and a key that gives no name is left out. Neither refuses the point. */
  isLenient?: boolean;
}

const NO_LABELS: readonly number[] = [];

/** Turns one kind of attributes, a resource's or a point's, into labels. One that repeats in a request is read once. */
export class Attributes {
  readonly #reader: ProtoReader;
  readonly #builder: BatchBuilder;
  readonly #order: NameOrder;
  readonly #pair = new KeyValue();
  readonly #labels = new SpanCache();
  readonly #sets = new SpanCache();
  /** The set of points that have no attributes. */
  #bareSet: number | undefined;
  #rules: AttributeRules = {};

  constructor(reader: ProtoReader, builder: BatchBuilder) {
    this.#reader = reader;
    this.#builder = builder;
    this.#order = new NameOrder(builder.dictionary);
  }

  /** Call for each Batch. */
  begin(rules: AttributeRules): void {
    this.#rules = rules;
    this.#labels.clear();
    this.#order.clear();
  }

  /** Call whenever the builder's shared labels change. */
  forgetSets(): void {
    this.#sets.clear();
    this.#bareSet = undefined;
  }

  /** The label set of a point with these attributes. The reader does not move. */
  setOf(span: AttributeSpan): number {
    if (span.start === span.end) return (this.#bareSet ??= this.setWith(span, NO_LABELS));
    const known = this.#sets.find(this.#reader, span.start, span.end);
    return known === MISS ? this.#sets.store(this.setWith(span, NO_LABELS)) : known;
  }

  /** A new label set of these attributes and `more`, which beat an attribute of the same name. */
  setWith(span: AttributeSpan, more: readonly number[]): number {
    const { sets, dictionary } = this.#builder;
    for (const label of this.#eachLabel(span)) sets.add(label);
    for (const label of more) sets.add(label);
    const set = sets.finish();
    if (set !== Rejection.DuplicateLabel) return set;
    const isBeaten = (label: number): boolean =>
      label > NONE && more.some((other) => other > NONE && dictionary.compareNames(label, other) === 0);
    for (const label of this.#joinedLabels(span)) if (!isBeaten(label)) sets.add(label);
    for (const label of more) sets.add(label);
    return sets.finish();
  }

  /** The labels of these attributes, each name once. The reader does not move. */
  labelsOf(span: AttributeSpan): number[] {
    const labels = this.#eachLabel(span);
    const order = this.#order;
    order.labels.length = 0;
    for (const label of labels) {
      if (label < 0) return labels;
      order.labels.push(label);
    }
    order.sort();
    return order.hasRepeat ? this.#joinedLabels(span) : labels;
  }

  #eachLabel(span: AttributeSpan, keys?: Buffer[]): number[] {
    const reader = this.#reader;
    const resume = reader.pos;
    const maxLabels = this.#builder.rules.limits.max_labels;
    const labels: number[] = [];
    reader.pos = span.start;
    for (let end; labels.length <= maxLabels && (end = reader.seek(span.tag, span.end)) >= 0; reader.pos = end) {
      const known = this.#labels.find(reader, reader.pos, end);
      if (known === MISS || keys !== undefined) this.#pair.read(reader, end);
      const label = known === MISS ? this.#labels.store(this.#newLabel(this.#pair)) : known;
      if (label === NONE) continue;
      labels.push(label);
      keys?.push(reader.bytes.subarray(this.#pair.keyStart, this.#pair.keyEnd));
    }
    reader.pos = resume;
    return labels.length > maxLabels ? [Rejection.TooManyLabels] : labels;
  }

  #newLabel(pair: KeyValue): number {
    const label = this.#wholeLabel(pair);
    if (label >= NONE || !this.#rules.isLenient) return label;
    const { dictionary, rules } = this.#builder;
    const text = cutEventText(pair.text(this.#reader, rules.limits), rules);
    return Math.max(dictionary.label(pair.key(this.#reader), text), NONE);
  }

  #wholeLabel(pair: KeyValue): number {
    const reader = this.#reader;
    const { dictionary, rules } = this.#builder;
    const { isLabel, filteredKeyBytes, labelName } = this.#rules;
    const keyBytes = pair.keyEnd - pair.keyStart;
    if (keyBytes > rules.limits.max_label_value_bytes) return Rejection.TooLong;
    if (isLabel !== undefined && keyBytes === (filteredKeyBytes ?? keyBytes) && !isLabel(pair.key(reader))) return NONE;
    if (labelName !== undefined)
      return dictionary.label(labelName(pair.key(reader)), pair.text(reader, rules.limits), 'escape');
    if (!pair.isString) return dictionary.label(pair.key(reader), pair.text(reader, rules.limits));
    return dictionary.labelFromBytes(reader, pair.keyStart, pair.keyEnd, pair.valueStart, pair.valueEnd, 'normalise');
  }

  /** Keys that give one label name have their values joined by ";", in the order of the keys. */
  #joinedLabels(span: AttributeSpan): number[] {
    const { dictionary, rules } = this.#builder;
    const keys: Buffer[] = [];
    const labels = this.#eachLabel(span, keys);
    if (labels.some((label) => label < 0)) return labels;
    const byKey = labels.map((label, index) => ({ label, key: keys[index]! })).sort((a, b) => a.key.compare(b.key));
    const byName = Map.groupBy(byKey, ({ label }) => dictionary.nameOf(label));
    return Array.from(byName, ([name, sharing]) => {
      const joined = sharing.map(({ label }) => dictionary.valueOf(label)).join(';');
      return dictionary.label(name, this.#rules.isLenient ? cutEventText(joined, rules) : joined, 'verbatim');
    });
  }
}
