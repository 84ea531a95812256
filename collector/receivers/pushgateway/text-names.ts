import { NONE } from '../../batch/batch.ts';
import { bytesOf, isAscii, spells } from '../../wire/bytes.ts';
import { METRIC_TYPES } from '../../wire/remote-write.ts';
import { malformed, quote } from '../../wire/request-error.ts';
import { suffixOf, type MetricType, type Suffix } from '../prometheus/meanings.ts';
import { NO_ENTRY, SpanTable } from '../prometheus/tables.ts';
import { Metric } from './metric.ts';
import type { PushState } from './push-state.ts';
import { Char, type TextCursor } from './text-cursor.ts';

/** One name in a text push: a family's own, or that of some of its series. */
export class Name {
  readonly metric: Metric;
  readonly suffix: Suffix;
  readonly start: number;
  readonly end: number;
  /** It has a TYPE line or a sample, so its type can no longer change. */
  isSettled = false;

  constructor(metric: Metric, suffix: Suffix, start: number, end: number) {
    this.metric = metric;
    this.suffix = suffix;
    this.start = start;
    this.end = end;
  }
}

const UNDERSCORE = 0x5f;
/** As copied from a web page. Read as a comment, it would silently lose the metric's meaning. */
const PASTED_KEYWORD = /^\s*(?:HELP|TYPE|UNIT)\s/;

/** Reads HELP, TYPE and UNIT lines, and ties each sample's name to the family that they declare. */
export class TextNames {
  readonly #cursor: TextCursor;
  readonly #push: PushState;
  readonly #table = new SpanTable();
  #names: Name[] = [];
  /** The last name, if it had no quotes. */
  #last: Name | undefined;

  constructor(cursor: TextCursor, push: PushState) {
    this.#cursor = cursor;
    this.#push = push;
  }

  begin(): void {
    this.#table.clear();
    this.#names = [];
    this.#last = undefined;
  }

  /** Reads a sample's name. */
  readSeriesName(): Name {
    const name = this.#read(true);
    name.isSettled = true;
    return name;
  }

  /** Reads what follows a `#` at the start of a line. */
  readComment(): void {
    const cursor = this.#cursor;
    cursor.word();
    const { start, end } = cursor;
    if (!isAscii(cursor, start, end) && PASTED_KEYWORD.test(cursor.bytes.toString('utf8', start, end + 1))) {
      throw malformed('there is a no-break or other unusual space beside HELP, TYPE or UNIT; use a plain one');
    }
    if (cursor.isAtLineEnd()) return;
    if (spells(cursor, start, end, 'TYPE')) this.#readType(this.#readDeclaredName());
    else if (spells(cursor, start, end, 'HELP')) this.#readText(this.#readDeclaredName(), 'help');
    else if (spells(cursor, start, end, 'UNIT')) this.#readText(this.#readDeclaredName(), 'unit');
    else cursor.rest();
  }

  #readDeclaredName(): Name {
    const cursor = this.#cursor;
    const name = this.#read(false);
    if (cursor.pos < cursor.bytes.length && cursor.bytes[cursor.pos]! > Char.Space) throw cursor.expected(AFTER_NAME);
    return name;
  }

  #readType(name: Name): void {
    const cursor = this.#cursor;
    cursor.rest();
    const type = typeOf(cursor);
    if (name.isSettled && type !== name.metric.type) {
      const text = quote(name.metric.name + name.suffix);
      throw malformed(`${text} is of type ${name.metric.type} already; give it one TYPE line, before its samples`);
    }
    name.metric.type = type;
    name.isSettled = true;
  }

  /** The first one counts. */
  #readText({ metric }: Name, key: 'help' | 'unit'): void {
    const cursor = this.#cursor;
    const { builder } = this.#push;
    cursor.hasEscapes = false;
    cursor.rest();
    if (metric[key] !== NONE) return;
    metric[key] = cursor.hasEscapes
      ? builder.dictionary.string(cursor.unescape(cursor.start, cursor.end))
      : builder.dictionary.bytes(cursor, cursor.start, cursor.end);
    metric.redescribe(builder);
  }

  #read(isSeries: boolean): Name {
    const cursor = this.#cursor;
    const last = this.#last;
    if (last !== undefined && cursor.takeRepeatedName(last.start, last.end)) return last;
    cursor.hasEscapes = false;
    cursor.name('a metric name');
    const entry = this.#table.intern(cursor, cursor.start, cursor.end);
    if (this.#table.isNew) this.#names.push(this.#newName(isSeries));
    const name = this.#names[entry]!;
    this.#last = cursor.pos === cursor.end ? name : undefined;
    return name;
  }

  #newName(isSeries: boolean): Name {
    const cursor = this.#cursor;
    const { start, end } = cursor;
    const nameId = this.#push.newNameId();
    if (isSeries) {
      let stemEnd = end - 1;
      while (stemEnd > start && cursor.bytes[stemEnd] !== UNDERSCORE) stemEnd--;
      const entry = stemEnd > start ? this.#table.find(cursor, start, stemEnd) : NO_ENTRY;
      const family = entry === NO_ENTRY ? undefined : this.#names[entry];
      const suffix = family?.suffix === '' ? suffixOf(family.metric.type, cursor, start, end) : '';
      if (suffix !== '') return new Name(family!.metric, suffix, start, end);
    }
    if (!cursor.hasEscapes) return new Name(new Metric(nameId, cursor, start, end), '', start, end);
    const unescaped = bytesOf(Buffer.from(cursor.unescape(start, end)));
    return new Name(new Metric(nameId, unescaped, 0, unescaped.bytes.length), '', start, end);
  }
}

export const AFTER_NAME =
  'a blank after the metric name, which needs double quotes for characters besides letters, digits, "_" and ":"';

function typeOf(cursor: TextCursor): MetricType {
  const { start, end } = cursor;
  for (const type of METRIC_TYPES) if (spells(cursor, start, end, type)) return type;
  const text = cursor.bytes.toString('utf8', start, end).toLowerCase().replace('gauge_', 'gauge');
  const type = text === 'untyped' ? 'unknown' : METRIC_TYPES.find((known) => known === text);
  if (type === undefined)
    throw malformed(`${quote(text)} is not a type; use untyped, ${METRIC_TYPES.slice(1).join(', ')}`);
  return type;
}
