import { NONE } from '../../batch/batch.ts';
import type { BatchBuilder } from '../../batch/builder.ts';
import { cutEventText } from '../../batch/event-text.ts';
import { SPAN_ID_BYTES, TRACE_ID_BYTES } from '../../batch/events.ts';
import type { ProtoReader } from '../../wire/proto-reader.ts';
import { tagsOf } from '../../wire/schema.ts';
import { EVENTS, SEVERITIES, SEVERITY_STEPS } from './event-schema.ts';
import { addText, readId, type Event, type EventReader } from './event.ts';
import { KeyValue } from './key-value.ts';

const LogTag = tagsOf(EVENTS, 'LogRecord');
const STRING_TAG = tagsOf(EVENTS, 'AnyValue').stringValue;
const ERROR = SEVERITIES.indexOf('error');
const FATAL = SEVERITIES.indexOf('fatal');
const UNKNOWN = -1;
/** A negative number reads as one above this. */
const MAX_INT32 = 0x7fff_ffff;

/** The words of common logging libraries and of syslog, in the order of `SEVERITIES`. */
const SEVERITY_WORDS = [
  /^(trace\d?|finest|verbose)$/i,
  /^(debug\d?|finer?|config)$/i,
  /^(info\d?|information(al)?|notice)$/i,
  /^(warn\d?|warning)$/i,
  /^(error\d?|err|severe)$/i,
  /^(fatal\d?|crit(ical)?|alert|emerg(ency)?|d?panic)$/i,
];

/** Reads a log record as the value 1, at its time or else the time when it was observed. */
export class LogReader implements EventReader {
  readonly attributesTag = LogTag.attributes;
  readonly nameLabel = 'event_name';
  readonly defaultName = 'log';
  readonly unit = '';
  readonly #reader: ProtoReader;
  readonly #builder: BatchBuilder;
  readonly #body = new KeyValue();
  #severityLabels: number[] = [];

  constructor(reader: ProtoReader, builder: BatchBuilder) {
    this.#reader = reader;
    this.#builder = builder;
  }

  begin(): void {
    this.#severityLabels = SEVERITIES.map((severity) => this.#builder.dictionary.label('severity', severity));
  }

  read(event: Event, end: number): boolean {
    const reader = this.#reader;
    const { point, detail } = event;
    let severityNumber = 0;
    let wordStart = 0;
    let wordEnd = 0;
    let observedMs = 0;
    while (reader.pos < end) {
      const tagAt = reader.pos;
      const tag = reader.varint(end);
      if (tag === LogTag.attributes) {
        event.noteAttribute(reader, tagAt, end);
      } else if (tag === LogTag.timeUnixNano) {
        point.timeMs = reader.nanosAsMillis(end);
      } else if (tag === LogTag.observedTimeUnixNano) {
        observedMs = reader.nanosAsMillis(end);
      } else if (tag === LogTag.severityNumber) {
        severityNumber = reader.varint(end);
      } else if (tag === LogTag.severityText) {
        wordStart = reader.delimited(end);
        wordEnd = reader.pos;
      } else if (tag === LogTag.body) {
        detail.text = this.#addBody(reader.enter(end));
      } else if (tag === LogTag.traceId) {
        detail.traceIdAt = readId(reader, TRACE_ID_BYTES, end);
      } else if (tag === LogTag.spanId) {
        detail.spanIdAt = readId(reader, SPAN_ID_BYTES, end);
      } else if (tag === LogTag.eventName) {
        event.nameStart = reader.delimited(end);
        event.nameEnd = reader.pos;
      } else {
        reader.skip(tag, end);
      }
    }

    const severity = this.#severityOf(severityNumber, wordStart, wordEnd);
    point.timeMs ||= observedMs;
    event.value = 1;
    event.labels[1] = severity === UNKNOWN ? NONE : this.#severityLabels[severity]!;
    detail.isFailure = severity >= ERROR;
    return true;
  }

  /** Agents that tail files often give the word alone. */
  #severityOf(number: number, wordStart: number, wordEnd: number): number {
    const severity = number > MAX_INT32 ? UNKNOWN : Math.ceil(number / SEVERITY_STEPS.length) - 1;
    if (severity >= 0 && severity <= FATAL) return severity;
    // OTLP takes every number from 17 up as an error, but one past its scale may be another library's level.
    const byNumber = Math.min(severity, FATAL);
    if (wordStart === wordEnd) return byNumber;
    const word = this.#reader.bytes.toString('utf8', wordStart, wordEnd).trim();
    const byWord = SEVERITY_WORDS.findIndex((words) => words.test(word));
    return byWord === UNKNOWN ? byNumber : byWord;
  }

  #addBody(end: number): number {
    const reader = this.#reader;
    const start = reader.pos;
    const isString = start < end && reader.varint(end) === STRING_TAG && reader.enter(end) === end;
    const textStart = reader.pos;
    reader.pos = end;
    if (isString) return addText(this.#builder, reader, textStart, end);

    const { dictionary, rules } = this.#builder;
    this.#body.valueStart = start;
    this.#body.valueEnd = end;
    return dictionary.string(cutEventText(this.#body.text(reader, rules.limits), rules));
  }
}
