import { isUtf8 } from 'node:buffer';
import { ByteWriter } from '../wire/byte-writer.ts';
import {
  areEqual,
  commonPrefix,
  copyBytes,
  equalLowBytes,
  holds,
  isAscii,
  spells,
  wordAt,
  type Bytes,
} from '../wire/bytes.ts';
import { NONE, PART_SUFFIXES } from './batch.ts';
import { IdTable, type IdColumn } from './columns.ts';
import type { Draft } from './draft.ts';
import { LabelSpans, markValue, nameLabelSize, reserveLabel, reserveName } from './label-encoding.ts';
import { LABEL_NAMES, METRIC_NAMES, normalise, toLegacyName, type NameRules, type Spelling } from './naming.ts';
import { Rejection } from './rejection.ts';
import { spellUsual } from './usual-names.ts';

export interface DictionaryRules {
  utf8Names: boolean;
  maxTextBytes: number;
  /** The request's token, which must not become a label value under any name. */
  token: string;
}

/** Labels in which bk-collector's senders carry their tokens. */
const TOKEN_LABELS = ['bk_data_token', 'bk.data.token', 'tps_tenant_id', 'tps.tenant.id'];
const TOKEN_LABEL_BYTES = 13;
const isTokenLabel = (text: Bytes, at: number): boolean => TOKEN_LABELS.some((label) => holds(text, at, label));
/** A shorter token could well be an ordinary value too, such as a service's name. */
const MIN_SECRET_BYTES = 16;

/** What is known of a label's name. `Namesake` is another label that has been found to have it. */
const Name = { Start: 0, Bytes: 1, FirstWord: 2, Namesake: 3 } as const;

/** Adds labels, names and strings to a Batch. Methods return an id, `NONE` for nothing, or a `Rejection`. */
export class Dictionary {
  readonly #text: ByteWriter;
  readonly #starts: IdColumn;
  /** By label. */
  readonly #names = new IdTable(Object.keys(Name).length);
  readonly #strings = new ByteWriter();
  readonly #spans = new LabelSpans();
  #rules!: DictionaryRules;

  constructor(draft: Draft) {
    this.#text = draft.text;
    this.#starts = draft.textStart;
  }

  begin(rules: DictionaryRules): void {
    this.#rules = rules;
    this.#names.clear();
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
    const nameBytes = nameEnd - nameStart;
    const valueBytes = valueEnd - valueStart;
    if (valueBytes === 0) return NONE;
    if (valueBytes > maxTextBytes || nameBytes > maxTextBytes) return Rejection.TooLong;
    const { bytes } = source;
    if (!isAscii(source, valueStart, valueEnd) && !isUtf8(bytes.subarray(valueStart, valueEnd))) {
      return this.label(
        bytes.toString('utf8', nameStart, nameEnd),
        bytes.toString('utf8', valueStart, valueEnd),
        spelling,
      );
    }
    if (valueBytes === token.length && valueBytes >= MIN_SECRET_BYTES && holds(source, valueStart, token)) return NONE;

    const text = this.#text;
    const labelStart = text.length;
    let nameAt = reserveLabel(text, nameBytes, valueBytes);
    let spelledBytes = nameBytes;
    if (!spellUsual(source, nameStart, nameEnd, LABEL_NAMES, spelling, text, nameAt)) {
      const name = this.#spell(bytes.toString('utf8', nameStart, nameEnd), '', LABEL_NAMES, spelling);
      text.length = labelStart;
      if (name === '') return Rejection.EmptyLabelName;
      nameAt = reserveLabel(text, (spelledBytes = Buffer.byteLength(name)), valueBytes);
      text.bytes.write(name, nameAt);
    }
    if (spelledBytes === TOKEN_LABEL_BYTES && isTokenLabel(text, nameAt)) {
      text.length = labelStart;
      return NONE;
    }
    copyBytes(source, valueStart, valueEnd, text, markValue(text, nameAt + spelledBytes, valueBytes));
    return this.#closeLabel(nameAt, spelledBytes);
  }

  #closeLabel(nameStart: number, nameBytes: number): number {
    const names = this.#names;
    const label = names.reach(this.#close());
    names.set(label, Name.Start, nameStart);
    names.set(label, Name.Bytes, nameBytes);
    names.set(label, Name.FirstWord, wordAt(this.#text, nameStart, nameStart + nameBytes));
    names.set(label, Name.Namesake, label);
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
    const text = this.#text;
    const labelStart = text.length;
    const stemStart = reserveName(text, end - start);
    if (!spellUsual(source, start, end, METRIC_NAMES, spelling, text, stemStart)) {
      text.length = labelStart;
      return this.#addUnusualNames(source.bytes.toString('utf8', start, end), parts, spelling);
    }
    const first = this.#close();
    if (parts > 1) this.#addSuffixedNames(stemStart, end - start, parts);
    return first;
  }

  #addSuffixedNames(stemStart: number, stemBytes: number, parts: number): void {
    const text = this.#text;
    for (const suffix of PART_SUFFIXES.slice(1, parts)) {
      const at = reserveName(text, stemBytes + suffix.length);
      copyBytes(text, stemStart, stemStart + stemBytes, text, at);
      text.length = at + stemBytes;
      text.text(suffix);
      this.#close();
    }
  }

  #addUnusualNames(stem: string, parts: number, spelling: Spelling): number {
    const first = this.#starts.length - 1;
    for (const suffix of PART_SUFFIXES.slice(0, parts)) {
      const name = this.#spell(stem, suffix, METRIC_NAMES, spelling);
      if (name === '') return Rejection.EmptyMetricName;
      const at = reserveName(this.#text, Buffer.byteLength(name));
      this.#text.bytes.write(name, at);
      this.#close();
    }
    return first;
  }

  /** A family's name as it was sent, or `NONE` where that is its first output name, which saves storing it twice. */
  originalName(names: number, source: Bytes, start: number, end: number): number {
    if (names < 0) return NONE;
    const length = end - start;
    const labelEnd = this.#starts.items[names + 1]!;
    const isSame =
      labelEnd - this.#starts.items[names]! === nameLabelSize(length) &&
      areEqual(source, start, this.#text, labelEnd - length, length);
    return isSame ? NONE : this.bytes(source, start, end);
  }

  #spell(name: string, suffix: string, rules: NameRules, spelling: Spelling): string {
    if (spelling === 'verbatim') return name + suffix;
    const normal = (spelling === 'normalise' ? normalise(name, rules) : name) + suffix;
    return this.#rules.utf8Names ? normal : toLegacyName(normal, rules);
  }

  /** Quick for labels that have been found alike before. */
  haveSameName(label: number, earlier: number): boolean {
    const names = this.#names;
    const namesake = names.get(earlier, Name.Namesake);
    if (names.get(label, Name.Namesake) === namesake) return true;
    const bytes = names.get(label, Name.Bytes);
    if (bytes !== names.get(earlier, Name.Bytes)) return false;
    if (!areEqual(this.#text, names.get(label, Name.Start), this.#text, names.get(earlier, Name.Start), bytes))
      return false;
    names.set(label, Name.Namesake, namesake);
    return true;
  }

  /** Orders two labels by the bytes of their names, as remote write demands. */
  compareNames(left: number, right: number): number {
    const names = this.#names;
    const leftWord = names.get(left, Name.FirstWord);
    const rightWord = names.get(right, Name.FirstWord);
    if (leftWord !== rightWord) {
      const shift = 8 * equalLowBytes(leftWord, rightWord);
      return ((leftWord >> shift) & 255) - ((rightWord >> shift) & 255);
    }
    const { bytes } = this.#text;
    const leftStart = names.get(left, Name.Start);
    const rightStart = names.get(right, Name.Start);
    const longerBy = names.get(left, Name.Bytes) - names.get(right, Name.Bytes);
    const shorter = names.get(longerBy < 0 ? left : right, Name.Bytes);
    const same = commonPrefix(this.#text, leftStart, rightStart, shorter);
    return same === shorter ? longerBy : bytes[leftStart + same]! - bytes[rightStart + same]!;
  }

  isNamedAny(label: number, names: readonly string[]): boolean {
    const start = this.#names.get(label, Name.Start);
    const end = start + this.#names.get(label, Name.Bytes);
    for (const name of names) if (spells(this.#text, start, end, name)) return true;
    return false;
  }

  nameOf(label: number): string {
    const { nameStart, nameEnd } = this.#spans.locate(this.#text.bytes, this.#starts.items[label]!);
    return this.#text.bytes.toString('utf8', nameStart, nameEnd);
  }

  valueOf(label: number): string {
    const { valueStart } = this.#spans.locate(this.#text.bytes, this.#starts.items[label]!);
    return this.#text.bytes.toString('utf8', valueStart, this.#starts.items[label + 1]);
  }

  stringOf(id: number): string {
    return this.#text.bytes.toString('utf8', this.#starts.items[id], this.#starts.items[id + 1]);
  }
}
