/**
 * Spans and log records, as the spool keeps them. Each is one number point of an ordinary Batch, so that rules match
 * and group them as they do metrics. What a Batch has no column for stands before it, little-endian:
 *
 *    0  u32  format version     8  a detail of 40 bytes per point      then the encoded Batch
 *    4  u32  points
 *
 * A detail is the trace id (16 bytes), the span id (8), the parent's (8), the dictionary id of the text (u32) and
 * flags (u32). An id that was not given is all zeros.
 */
import { ByteWriter } from '../wire/byte-writer.ts';
import { bytesOf, copyBytes, type Bytes } from '../wire/bytes.ts';
import { NONE, type Batch } from './batch.ts';
import { decodeBatch } from './codec.ts';
import { labelNameOf, labelValueOf, stringOf } from './read.ts';

const EVENTS_FORMAT = 1;
const HEADER_BYTES = 8;
const DETAIL_BYTES = 40;
const TEXT_AT = 32;
const FLAGS_AT = 36;
const FAILURE_FLAG = 1;

/** Where an id lies in a detail. */
interface IdPlace {
  readonly at: number;
  readonly bytes: number;
}

const TRACE_ID: IdPlace = { at: 0, bytes: 16 };
const SPAN_ID: IdPlace = { at: 16, bytes: 8 };
const PARENT_SPAN_ID: IdPlace = { at: 24, bytes: 8 };

export type EventSource = 'spans' | 'logs';

/** A point's value is a span's duration in milliseconds, or 1 for a log record. Points are in no order of time. */
export interface Events {
  readonly batch: Batch;
  readonly details: Bytes;
  /** The labels that `eventOf` has read, by id. Most of an event's are its neighbours' too. */
  readonly labels: ([name: string, value: string] | undefined)[];
}

/** One span or log record as strings, for readers off the hot path. Ids are in hex; what is missing is empty. */
export interface EventRecord {
  name: string;
  timeMs: number;
  value: number;
  labels: Record<string, string>;
  traceId: string;
  spanId: string;
  parentSpanId: string;
  text: string;
}

/** The detail of the event being read. Its ids are offsets in the request, or 0 for none. Receivers reuse one. */
export class Detail {
  traceIdAt = 0;
  spanIdAt = 0;
  parentSpanIdAt = 0;
  text = NONE;
  isFailure = false;

  clear(): this {
    this.traceIdAt = this.spanIdAt = this.parentSpanIdAt = 0;
    this.text = NONE;
    this.isFailure = false;
    return this;
  }
}

export const TRACE_ID_BYTES = TRACE_ID.bytes;
export const SPAN_ID_BYTES = SPAN_ID.bytes;

/** Collects a detail for each point that the Batch's builder keeps. */
export class EventsEncoder {
  readonly #out = new ByteWriter();

  begin(): void {
    this.#out.clear().reserve(HEADER_BYTES);
  }

  add(request: Bytes, detail: Detail): void {
    const out = this.#out;
    const at = out.reserve(DETAIL_BYTES);
    this.#putId(at, TRACE_ID, request, detail.traceIdAt);
    this.#putId(at, SPAN_ID, request, detail.spanIdAt);
    this.#putId(at, PARENT_SPAN_ID, request, detail.parentSpanIdAt);
    out.view.setUint32(at + TEXT_AT, detail.text, true);
    out.view.setUint32(at + FLAGS_AT, detail.isFailure ? FAILURE_FLAG : 0, true);
  }

  #putId(detailAt: number, { at, bytes }: IdPlace, request: Bytes, idAt: number): void {
    if (idAt !== 0) copyBytes(request, idAt, idAt + bytes, this.#out, detailAt + at);
    else for (let word = 0; word < bytes; word += 4) this.#out.view.setUint32(detailAt + at + word, 0);
  }

  /** The result is valid until the next `begin`. */
  finish(encodedBatch: Buffer): Buffer {
    const out = this.#out;
    out.view.setUint32(0, EVENTS_FORMAT, true);
    out.view.setUint32(4, (out.length - HEADER_BYTES) / DETAIL_BYTES, true);
    out.append(bytesOf(encodedBatch), 0, encodedBatch.length);
    return out.written;
  }
}

/** Copies nothing, so the result is valid only as long as `encoded`, which must start on a multiple of 8. */
export function decodeEvents(encoded: Buffer): Events {
  const format = encoded.readUInt32LE(0);
  if (format !== EVENTS_FORMAT) {
    throw new Error(`the spool holds events of format ${format}, but this release reads only ${EVENTS_FORMAT}`);
  }
  const batchAt = HEADER_BYTES + DETAIL_BYTES * encoded.readUInt32LE(4);
  return {
    batch: decodeBatch(encoded.subarray(batchAt)),
    details: bytesOf(encoded.subarray(HEADER_BYTES, batchAt)),
    labels: [],
  };
}

/** Whether a span's status is an error, or a log record's severity error or worse. */
export function isFailure({ details }: Events, point: number): boolean {
  return (details.bytes[point * DETAIL_BYTES + FLAGS_AT]! & FAILURE_FLAG) !== 0;
}

/** A log record's body, or a span's status message. */
export function textOf({ batch, details }: Events, point: number): string {
  return stringOf(batch, details.view.getUint32(point * DETAIL_BYTES + TEXT_AT, true));
}

function labelsOf({ batch, labels: known }: Events, set: number): Record<string, string> {
  const labels: Record<string, string> = {};
  if (known.length === 0) known.length = batch.textStart.length;
  for (let at = batch.setStart[set]!; at < batch.setStart[set + 1]!; at++) {
    const id = batch.setLabels[at]!;
    const label = (known[id] ??= [labelNameOf(batch, id), labelValueOf(batch, id)]);
    // Assigned, this one name would be lost.
    if (label[0] === '__proto__') Object.defineProperty(labels, label[0], { value: label[1], enumerable: true });
    else labels[label[0]] = label[1];
  }
  return labels;
}

export function eventOf(events: Events, point: number): EventRecord {
  const { batch, details } = events;
  const detailAt = point * DETAIL_BYTES;
  const hex = ({ at, bytes }: IdPlace): string =>
    details.bytes.toString('hex', detailAt + at, detailAt + at + bytes).replace(/^0+$/, '');
  return {
    name: stringOf(batch, batch.familyOriginalName[batch.pointFamily[point]!]!),
    timeMs: batch.pointTimeMs[point]!,
    value: batch.values[batch.pointValue[point]!]!,
    labels: labelsOf(events, batch.pointSet[point]!),
    traceId: hex(TRACE_ID),
    spanId: hex(SPAN_ID),
    parentSpanId: hex(PARENT_SPAN_ID),
    text: textOf(events, point),
  };
}
