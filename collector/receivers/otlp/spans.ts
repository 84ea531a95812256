import type { BatchBuilder } from '../../batch/builder.ts';
import { SPAN_ID_BYTES, TRACE_ID_BYTES } from '../../batch/events.ts';
import { Rejection } from '../../batch/rejection.ts';
import type { ProtoReader } from '../../wire/proto-reader.ts';
import { tagsOf } from '../../wire/schema.ts';
import { EVENTS, SPAN_KINDS, STATUS_CODES } from './event-schema.ts';
import { addText, readId, type Event, type EventReader } from './event.ts';

const SpanTag = tagsOf(EVENTS, 'Span');
const StatusTag = tagsOf(EVENTS, 'SpanStatus');
const INTERNAL = SPAN_KINDS.indexOf('internal');
const UNSET = STATUS_CODES.indexOf('unset');
const ERROR = STATUS_CODES.indexOf('error');
const TWO_TO_32 = 0x1_0000_0000;

/** Reads a span as its duration in milliseconds, at the time of its end. */
export class SpanReader implements EventReader {
  readonly attributesTag = SpanTag.attributes;
  readonly nameLabel = 'span_name';
  readonly defaultName = 'span';
  readonly unit = 'ms';
  readonly #reader: ProtoReader;
  readonly #builder: BatchBuilder;
  #kindLabels: number[] = [];
  #statusLabels: number[] = [];

  constructor(reader: ProtoReader, builder: BatchBuilder) {
    this.#reader = reader;
    this.#builder = builder;
  }

  begin(): void {
    const { dictionary } = this.#builder;
    this.#kindLabels = SPAN_KINDS.map((kind) => dictionary.label('span_kind', kind));
    this.#statusLabels = STATUS_CODES.map((code) => dictionary.label('status_code', code));
  }

  read(event: Event, end: number): boolean {
    const reader = this.#reader;
    const { point, detail } = event;
    let kind = 0;
    let status = UNSET;
    let startAt = 0;
    let endAt = 0;
    while (reader.pos < end) {
      const tagAt = reader.pos;
      const tag = reader.varint(end);
      if (tag === SpanTag.attributes) {
        event.noteAttribute(reader, tagAt, end);
      } else if (tag === SpanTag.traceId) {
        detail.traceIdAt = readId(reader, TRACE_ID_BYTES, end);
      } else if (tag === SpanTag.spanId) {
        detail.spanIdAt = readId(reader, SPAN_ID_BYTES, end);
      } else if (tag === SpanTag.parentSpanId) {
        detail.parentSpanIdAt = readId(reader, SPAN_ID_BYTES, end);
      } else if (tag === SpanTag.name) {
        event.nameStart = reader.delimited(end);
        event.nameEnd = reader.pos;
      } else if (tag === SpanTag.kind) {
        kind = reader.varint(end);
      } else if (tag === SpanTag.startTimeUnixNano) {
        startAt = reader.pos;
        point.startMs = reader.nanosAsMillis(end);
      } else if (tag === SpanTag.endTimeUnixNano) {
        endAt = reader.pos;
        point.timeMs = reader.nanosAsMillis(end);
      } else if (tag === SpanTag.status) {
        status = this.#readStatus(event, status, reader.enter(end));
      } else {
        reader.skip(tag, end);
      }
    }
    if (point.startMs === 0 || point.timeMs === 0) return this.#rejectUntimed();

    // A clock that was set back during the span does not undo the call.
    event.value = Math.max(nanosBetween(reader.view, startAt, endAt), 0) / 1e6;
    // OTLP lets a receiver take a span of no kind as internal.
    event.labels[1] = this.#kindLabels[kind > 0 && kind < SPAN_KINDS.length ? kind : INTERNAL]!;
    event.labels[2] = this.#statusLabels[status]!;
    detail.isFailure = status === ERROR;
    return true;
  }

  /** Protobuf merges a message that comes twice, so `code` is the earlier part's. */
  #readStatus({ detail }: Event, code: number, end: number): number {
    const reader = this.#reader;
    while (reader.pos < end) {
      const tag = reader.varint(end);
      if (tag === StatusTag.code) code = reader.varint(end);
      else if (tag === StatusTag.message)
        detail.text = addText(this.#builder, reader, reader.delimited(end), reader.pos);
      else reader.skip(tag, end);
    }
    return code < STATUS_CODES.length ? code : UNSET;
  }

  #rejectUntimed(): false {
    this.#builder.reject(Rejection.NoValue, Rejection.NoValue);
    this.#builder.rejected.get(Rejection.NoValue)!.message = 'a span lacks its start or end time';
    return false;
  }
}

/** Subtracts word by word, since a double cannot hold either time to the nanosecond. */
function nanosBetween(view: DataView, startAt: number, endAt: number): number {
  const high = view.getUint32(endAt + 4, true) - view.getUint32(startAt + 4, true);
  return high * TWO_TO_32 + view.getUint32(endAt, true) - view.getUint32(startAt, true);
}
