import { isUtf8 } from 'node:buffer';
import { ByteWriter } from '../wire/byte-writer.ts';
import { areEqual, commonPrefix, copyBytes, holds, isAscii, spells, type Bytes } from '../wire/bytes.ts';
import { NONE, PART_SUFFIXES } from './batch.ts';
import { IdColumn, type Columns } from './columns.ts';
import {
  closeShortName,
  LabelSpans,
  MAX_SHORT_NAME_BYTES,
  NAME_KEY,
  reserveLabel,
  SHORT_NAME_HEAD_BYTES,
} from './label-encoding.ts';
import {
  LABEL_NAMES,
  METRIC_NAMES,
  normalise,
  spellAscii,
  toLegacyName,
  type NameRules,
  type Spelling,
} from './naming.ts';
import { Rejection } from './rejection.ts';

export interface DictionaryRules {
  utf8Names: boolean;
  maxTextBytes: number;
  /** The request's token, which must not become a label value under any name. */
  token: string;
}

/** Labels in which bk-collector's senders carry their tokens. */
const TOKEN_LABELS = ['bk_data_token', 'bk.data.token', 'tps_tenant_id', 'tps.tenant.id'];
const TOKEN_LABEL_BYTES = 13;
/** A shorter token could well be an ordinary value too, such as a service's name. */
const MIN_SECRET_BYTES = 16;

/** Adds labels, names and strings to a Batch. Methods return an id, `NONE` for nothing, or a `Rejection`. */
export class Dictionary {
  readonly #text: ByteWriter;
  readonly #starts: IdColumn;
  /** The first four bytes of each label's name, which settle most comparisons. */
  readonly #sortKeys = new IdColumn();
  /** For each label, another that is known to have its name. */
  readonly #namesakes = new IdColumn();
  readonly #name = new ByteWriter();
  readonly #strings = new ByteWriter();
  readonly #left = new LabelSpans();
  readonly #right = new LabelSpans();
  #rules!: DictionaryRules;

  constructor(columns: Columns) {
    this.#text = columns.text;
    this.#starts = columns.textStart;
  }

  begin(rules: DictionaryRules): void {
    this.#rules = rules;
    this.#sortKeys.clear();
    this.#namesakes.clear();
    this.#name.clear();
    this.#starts.push(0);
    this.#close();
  }

  /** Ends the entry that was just written to the text, and returns its id. */
  #close(): number {
    return this.#starts.push(this.#text.length) - 1;
  }

  /** Bytes kept as they are: a description, a unit, an encoded message. */
  bytes(source: Bytes, start: number, end: number): number {
    if (start === end) return NONE;
    this.#text.append(source, start, end);
    return this.#close();
  }

  string(text: string): number {
    if (text === '') return NONE;
    this.#text.text(text);
    return this.#close();
  }

  label(name: string, value: string, spelling: Spelling = 'normalise'): number {
    const strings = this.#strings.clear();
    strings.text(name);
    const nameEnd = strings.length;
    strings.text(value);
    return this.labelFromBytes(strings, 0, nameEnd, nameEnd, strings.length, spelling);
  }

  /** A label with an empty value is no label. Broken UTF-8, which backends refuse, becomes U+FFFD. */
  labelFromBytes(
    source: Bytes,
    nameStart: number,
    nameEnd: number,
    valueStart: number,
    valueEnd: number,
    spelling: Spelling,
  ): number {
    const { maxTextBytes, token } = this.#rules;
    const valueBytes = valueEnd - valueStart;
    if (valueBytes === 0) return NONE;
    if (valueBytes > maxTextBytes || nameEnd - nameStart > maxTextBytes) return Rejection.TooLong;
    const { bytes } = source;
    if (!isAscii(source, valueStart, valueEnd) && !isUtf8(bytes.subarray(valueStart, valueEnd))) {
      return this.label(
        bytes.toString('utf8', nameStart, nameEnd),
        bytes.toString('utf8', valueStart, valueEnd),
        spelling,
      );
    }
    if (valueBytes === token.length && valueBytes >= MIN_SECRET_BYTES && holds(source, valueStart, token)) return NONE;

    const name = this.#name;
    if (!this.#spellAscii(source, nameStart, nameEnd, LABEL_NAMES, spelling)) {
      name.clear().text(this.#spell(bytes.toString('utf8', nameStart, nameEnd), '', LABEL_NAMES, spelling));
    }
    if (name.length === 0) return Rejection.EmptyLabelName;
    if (name.length === TOKEN_LABEL_BYTES && TOKEN_LABELS.some((label) => holds(name, 0, label))) return NONE;

    copyBytes(source, valueStart, valueEnd, this.#text, reserveLabel(this.#text, name, 0, name.length, valueBytes));
    const label = this.#close();
    this.#rememberName(label);
    return label;
  }

  metricNames(name: string, parts: number, spelling: Spelling = 'normalise'): number {
    const strings = this.#strings.clear();
    strings.text(name);
    return this.metricNamesFromBytes(strings, 0, strings.length, parts, spelling);
  }

  /** Adds a `__name__` label for each of a family's first `parts` parts, and returns the first. */
  metricNamesFromBytes(source: Bytes, start: number, end: number, parts: number, spelling: Spelling): number {
    if (end - start > this.#rules.maxTextBytes) return Rejection.TooLong;
    // A request may hold a thousand names and little else, so the usual one is written straight to its place.
    if (parts === 1 && end - start <= MAX_SHORT_NAME_BYTES) {
      const text = this.#text;
      text.ensure(SHORT_NAME_HEAD_BYTES + MAX_SHORT_NAME_BYTES);
      const length = spellAscii(source, start, end, METRIC_NAMES, spelling, text, text.length + SHORT_NAME_HEAD_BYTES);
      if (length > 0) {
        closeShortName(text, length);
        return this.#close();
      }
    }
    return this.#addNames(source, start, end, parts, spelling);
  }

  /** A family's name as it was sent, or `NONE` where that is its first output name, which saves storing it twice. */
  originalName(names: number, source: Bytes, start: number, end: number): number {
    if (names < 0) return NONE;
    const { valueStart } = this.#left.locate(this.#text.bytes, this.#starts.items[names]!);
    const length = end - start;
    const isSame =
      this.#starts.items[names + 1]! - valueStart === length && areEqual(source, start, this.#text, valueStart, length);
    return isSame ? NONE : this.bytes(source, start, end);
  }

  #addNames(source: Bytes, start: number, end: number, parts: number, spelling: Spelling): number {
    const name = this.#name;
    const unusual = this.#spellAscii(source, start, end, METRIC_NAMES, spelling)
      ? undefined
      : source.bytes.toString('utf8', start, end);
    const stemBytes = name.length;
    const first = this.#starts.length - 1;
    for (let part = 0; part < parts; part++) {
      if (unusual !== undefined) {
        name.clear().text(this.#spell(unusual, PART_SUFFIXES[part]!, METRIC_NAMES, spelling));
      } else if (part > 0) {
        name.length = stemBytes;
        name.text(PART_SUFFIXES[part]!);
      }
      if (name.length === 0) return Rejection.EmptyMetricName;
      copyBytes(name, 0, name.length, this.#text, reserveLabel(this.#text, NAME_KEY, 0, 8, name.length));
      this.#close();
    }
    return first;
  }

  /** Puts the output spelling of a usual name in `#name`. Returns false if the name needs `#spell`. */
  #spellAscii(source: Bytes, start: number, end: number, rules: NameRules, spelling: Spelling): boolean {
    const name = this.#name;
    name.length = 0;
    name.ensure(end - start);
    const length = spellAscii(source, start, end, rules, spelling, name, 0);
    name.length = Math.max(length, 0);
    return length >= 0;
  }

  #spell(name: string, suffix: string, rules: NameRules, spelling: Spelling): string {
    if (spelling === 'verbatim') return name + suffix;
    const normal = (spelling === 'normalise' ? normalise(name, rules) : name) + suffix;
    return this.#rules.utf8Names ? normal : toLegacyName(normal, rules);
  }

  #rememberName(label: number): void {
    const { bytes, length } = this.#name;
    let key = 0;
    for (let at = 0; at < 4; at++) key = (key << 8) | (at < length ? bytes[at]! : 0);
    this.#sortKeys.put(label, key);
    this.#namesakes.put(label, label);
  }

  /** Quick for labels that have been found alike before. */
  haveSameName(label: number, earlier: number): boolean {
    const namesakes = this.#namesakes.items;
    if (namesakes[label] === namesakes[earlier]) return true;
    if (this.compareNames(label, earlier) !== 0) return false;
    namesakes[label] = namesakes[earlier]!;
    return true;
  }

  /** Orders two labels by the bytes of their names, as remote write demands. */
  compareNames(leftLabel: number, rightLabel: number): number {
    const keys = this.#sortKeys.items;
    if (keys[leftLabel] !== keys[rightLabel]) return keys[leftLabel]! < keys[rightLabel]! ? -1 : 1;
    const { bytes } = this.#text;
    const left = this.#left.locate(bytes, this.#starts.items[leftLabel]!);
    const right = this.#right.locate(bytes, this.#starts.items[rightLabel]!);
    const leftBytes = left.nameEnd - left.nameStart;
    const rightBytes = right.nameEnd - right.nameStart;
    const shorter = Math.min(leftBytes, rightBytes);
    const same = commonPrefix(this.#text, left.nameStart, right.nameStart, shorter);
    return same === shorter ? leftBytes - rightBytes : bytes[left.nameStart + same]! - bytes[right.nameStart + same]!;
  }

  isNamedAny(label: number, names: readonly string[]): boolean {
    const { nameStart, nameEnd } = this.#left.locate(this.#text.bytes, this.#starts.items[label]!);
    for (const name of names) if (spells(this.#text, nameStart, nameEnd, name)) return true;
    return false;
  }

  nameOf(label: number): string {
    const { nameStart, nameEnd } = this.#left.locate(this.#text.bytes, this.#starts.items[label]!);
    return this.#text.bytes.toString('utf8', nameStart, nameEnd);
  }

  valueOf(label: number): string {
    const { valueStart } = this.#left.locate(this.#text.bytes, this.#starts.items[label]!);
    return this.#text.bytes.toString('utf8', valueStart, this.#starts.items[label + 1]);
  }

  stringOf(id: number): string {
    return this.#text.bytes.toString('utf8', this.#starts.items[id], this.#starts.items[id + 1]);
  }
}
