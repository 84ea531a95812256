/**
 * Prometheus's text format and OpenMetrics, which differ here only in the unit of a timestamp and in lone backslashes.
 * https://prometheus.io/docs/instrumenting/exposition_formats/
 */
import { isUtf8 } from 'node:buffer';
import { NONE } from '../../batch/batch.ts';
import { malformed, quote, RequestError } from '../../wire/request-error.ts';
import { MISS } from '../../wire/span-cache.ts';
import { LabelPair } from '../prometheus/label-pair.ts';
import type { Suffix } from '../prometheus/meanings.ts';
import { RecentLabels } from '../prometheus/recent-labels.ts';
import { checkedTimeMs } from '../prometheus/times.ts';
import { parseNumber, parseNumberText } from './decimal.ts';
import { Row } from './distributions.ts';
import { Role, TRPC_ROLES } from './labels.ts';
import { orRefuse, type Metric } from './metric.ts';
import type { PushState } from './push-state.ts';
import type { Exemplar } from './series.ts';
import { Char, TextCursor } from './text-cursor.ts';
import { AFTER_NAME, TextNames, type Name } from './text-names.ts';

const BYTE_ORDER_MARK = Buffer.from('\ufeff');
/** In seconds, the year 5138; in milliseconds, 1973. */
const MAX_SECONDS = 1e11;

/** The role of the label that holds a bucket's bound or a quantile, if the series is one. */
function boundRoleOf({ type }: Metric, suffix: Suffix): number {
  if (suffix === '_bucket') return type === 'histogram' ? Role.Le : 0;
  return suffix === '' && type === 'summary' ? Role.Quantile : 0;
}

/** Reads a text push in place. Throws 400, with the line's number, at the first thing that it cannot read. */
export class TextReader {
  readonly #push: PushState;
  readonly #cursor = new TextCursor();
  readonly #names: TextNames;
  readonly #recent = new RecentLabels();
  /** A line's leading labels are guessed as one, for their set. */
  readonly #recentSets = new RecentLabels();
  readonly #pair = new LabelPair();
  /** What each `le` and `quantile` label says; NaN for no number. */
  readonly #bounds = new Map<number, number>();
  #isOpenMetrics = false;
  #lineStart = 0;

  constructor(push: PushState) {
    this.#push = push;
    this.#names = new TextNames(this.#cursor, push);
  }

  read(body: Buffer, isOpenMetrics: boolean): void {
    const cursor = this.#cursor.open(body);
    const { distributions, series } = this.#push;
    this.#isOpenMetrics = cursor.allowsLoneBackslash = isOpenMetrics;
    this.#names.begin();
    this.#recent.clear();
    this.#recentSets.clear();
    this.#bounds.clear();
    series.point.startMs = 0;
    let isFlushing = false;
    try {
      if (!isUtf8(body)) this.#refuseEncoding();
      while (cursor.pos < body.length) this.#readLine();
      isFlushing = true;
      distributions.flush();
    } catch (error) {
      if (!(error instanceof RequestError) || error.statusCode !== 400) throw error;
      const line = cursor.lineNumberAt(isFlushing ? distributions.offset : this.#lineStart);
      throw malformed(`line ${line}: ${error.message}`);
    } finally {
      this.#names.begin();
    }
  }

  #refuseEncoding(): never {
    const { bytes } = this.#cursor;
    // Decoding replaces the first byte that is not UTF-8, so the two differ there.
    const repaired = Buffer.from(bytes.toString());
    this.#lineStart = bytes.findIndex((byte, at) => byte !== repaired[at]);
    if (this.#lineStart < 0) this.#lineStart = bytes.length - 1;
    throw malformed('the text is not UTF-8; save or send it as UTF-8');
  }

  #readLine(): void {
    const cursor = this.#cursor;
    const first = cursor.peek();
    const start = (this.#lineStart = cursor.pos);
    if (first === Char.LineFeed || first === Char.Return) {
      cursor.pos++;
    } else if (first === Char.Hash) {
      cursor.pos++;
      this.#names.readComment();
    } else if (first === BYTE_ORDER_MARK[0] && BYTE_ORDER_MARK.equals(cursor.bytes.subarray(start, start + 3))) {
      // At any line's start, since files are often joined with `cat`.
      cursor.pos += BYTE_ORDER_MARK.length;
    } else {
      this.#readSample(first === Char.Open ? this.#findNameInBraces() : this.#names.readSeriesName());
    }
  }

  /** Looks ahead for the quoted name among the labels, and stays at the brace. */
  #findNameInBraces(): Name {
    const cursor = this.#cursor;
    const brace = cursor.pos++;
    do {
      const start = cursor.pos;
      cursor.name('a metric name in double quotes');
      if (cursor.take(Char.Equals)) {
        cursor.quoted('a label value');
      } else {
        cursor.pos = start;
        const name = this.#names.readSeriesName();
        cursor.pos = brace;
        return name;
      }
    } while (cursor.take(Char.Comma));
    throw cursor.expected('a metric name in double quotes');
  }

  #readSample({ metric: declared, suffix }: Name): void {
    const cursor = this.#cursor;
    const { labels, series } = this.#push;
    const boundRole = boundRoleOf(declared, suffix);
    const nameEnd = cursor.pos;
    labels.beginSeries(boundRole | (declared.isTrpc ? TRPC_ROLES : 0));
    const hasLabels = cursor.take(Char.Open);
    if (!hasLabels && cursor.pos === nameEnd && !cursor.isAtLineEnd()) throw cursor.expected(AFTER_NAME);
    const labelsStart = cursor.pos;
    const newEnd = hasLabels ? this.#readLabels(nameEnd === this.#lineStart) : 0;

    const metric = this.#push.metricOfSeries(declared);
    const bound = boundRole === 0 ? NaN : this.#boundOf(labels.held(boundRole));
    if (boundRole !== 0 && Number.isNaN(bound)) labels.release(boundRole);
    series.point.set = labels.finishSeries();
    if (newEnd > 0 && labels.isSetPlain) this.#recentSets.remember(0, labelsStart, newEnd, series.point.set);
    const value = this.#readNumber('value');
    series.point.timeMs =
      cursor.isAtLineEnd() || cursor.peek() === Char.Hash ? 0 : this.#readTimeMs(this.#isOpenMetrics);
    const exemplar = cursor.take(Char.Hash) ? this.#readExemplar() : undefined;
    if (!cursor.isAtLineEnd()) throw cursor.expected('the end of the line');

    const isTotal = (suffix === '_count' || suffix === '_sum') && metric.type !== 'gaugehistogram';
    if (isTotal || !Number.isNaN(bound)) {
      const total = suffix === '_count' ? Row.Count : Row.Sum;
      this.#push.distributions.select(metric);
      this.#push.distributions.add(isTotal ? total : Row.Bounded, bound, value, this.#lineStart, exemplar);
    } else {
      // trpc's new name is the whole name, so a counter loses its `_total`.
      series.addNumber(metric, metric !== declared && suffix === '_total' ? '' : suffix, value);
      if (exemplar !== undefined) series.addExemplar(exemplar);
    }
  }

  /**
   * Reads from after the opening brace to after the closing one. Returns where the leading plain labels end, or 0 if
   * they were guessed or cannot be.
   */
  #readLabels(holdsName: boolean): number {
    const cursor = this.#cursor;
    const recent = this.#recent;
    const { labels } = this.#push;
    const mayGuess = labels.isPlain && !holdsName;
    const set = mayGuess ? this.#recentSets.take(cursor, 0, cursor.bytes.length) : MISS;
    let place = 0;
    let plainEnd = 0;
    if (set !== MISS) {
      place = labels.sets.resume(set);
      this.#skipComma();
    }
    for (; !cursor.take(Char.Close); place++) {
      const start = cursor.pos;
      const guessed = recent.take(cursor, place, cursor.bytes.length);
      if (guessed !== MISS) {
        labels.add(guessed);
      } else if (this.#readPair(holdsName)) {
        const entry = labels.entryOf(cursor, this.#pair, cursor.hasEscapes ? cursor.unescape : undefined);
        recent.remember(place, start, cursor.pos, entry);
        labels.add(entry);
      } else {
        holdsName = false;
      }
      if (mayGuess && labels.isPlain) plainEnd = cursor.pos;
      this.#skipComma();
    }
    return plainEnd;
  }

  /** Returns false for a name with no value, where the metric's name may stand. */
  #readPair(mayBeName: boolean): boolean {
    const cursor = this.#cursor;
    const pair = this.#pair;
    cursor.hasEscapes = false;
    cursor.name('a label name or "}"');
    pair.nameStart = cursor.start;
    pair.nameEnd = cursor.end;
    if (!cursor.take(Char.Equals)) {
      if (mayBeName) return false;
      throw cursor.expected('"=" after a label name');
    }
    cursor.quoted('a label value');
    pair.valueStart = cursor.start;
    pair.valueEnd = cursor.end;
    return true;
  }

  #skipComma(): void {
    const cursor = this.#cursor;
    if (!cursor.take(Char.Comma) && cursor.peek() !== Char.Close) throw cursor.expected('"," or "}"');
  }

  #boundOf(label: number): number {
    if (label === NONE) return NaN;
    let bound = this.#bounds.get(label);
    if (bound === undefined) {
      bound = parseNumberText(this.#push.builder.dictionary.valueOf(label)) ?? NaN;
      this.#bounds.set(label, bound);
    }
    return bound;
  }

  #readNumber(what: string): number {
    const cursor = this.#cursor;
    cursor.word();
    if (cursor.start === cursor.end) throw cursor.expected(`a ${what}`);
    const value = parseNumber(cursor.bytes, cursor.start, cursor.end);
    if (value !== undefined) return value;
    const text = quote(cursor.bytes.toString('utf8', cursor.start, cursor.end));
    throw malformed(`the ${what} ${text} is not a number; write it like 1234.5, with no unit or separator`);
  }

  #readTimeMs(isInSeconds: boolean): number {
    const time = this.#readNumber('timestamp');
    if (!isInSeconds && Number.isInteger(time)) return checkedTimeMs(time);
    if (isInSeconds && Math.abs(time) < MAX_SECONDS) return Math.round(time * 1000);
    throw malformed(`the timestamp ${time} must be in ${isInSeconds ? 'seconds' : 'whole milliseconds'} since 1970`);
  }

  /** Reads what follows a `#` after a sample. Anything but an exemplar is a comment. */
  #readExemplar(): Exemplar | undefined {
    const cursor = this.#cursor;
    const { builder, labels } = this.#push;
    if (!cursor.take(Char.Open)) {
      cursor.rest();
      return undefined;
    }
    while (!cursor.take(Char.Close)) {
      this.#readPair(false);
      builder.sets.add(labels.decode(cursor, this.#pair, cursor.hasEscapes ? cursor.unescape : undefined));
      this.#skipComma();
    }
    const set = orRefuse(builder.sets.finishAlone(), builder);
    builder.checkSizeAfter(1);
    const value = this.#readNumber('value');
    return { set, value, timeMs: cursor.isAtLineEnd() ? 0 : this.#readTimeMs(true) };
  }
}
