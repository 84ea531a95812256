import { NONE } from '../../batch/batch.ts';
import { Point, type BatchBuilder } from '../../batch/builder.ts';
import { cutEventText } from '../../batch/event-text.ts';
import { Detail } from '../../batch/events.ts';
import type { ProtoReader } from '../../wire/proto-reader.ts';
import { AttributeSpan } from './attributes.ts';

/** The span or log record being read. Reused, so that reading one allocates nothing. */
export class Event {
  readonly point = new Point();
  readonly detail = new Detail();
  readonly attributes = new AttributeSpan();
  /** Where its name lies in the request. */
  nameStart = 0;
  nameEnd = 0;
  value = 0;
  /** The labels that its own fields give: the name's, which the scanner fills in, and two more. */
  readonly labels = [NONE, NONE, NONE];

  clear(): void {
    this.nameStart = this.nameEnd = this.attributes.start = this.attributes.end = 0;
    this.point.timeMs = this.point.startMs = 0;
    this.detail.clear();
  }

  /** Steps over the attribute whose tag began at `tagAt`. */
  noteAttribute(reader: ProtoReader, tagAt: number, end: number): void {
    if (this.attributes.end === 0) this.attributes.start = tagAt;
    this.attributes.end = reader.pos = reader.enter(end);
  }
}

/** What differs between spans and log records. */
export interface EventReader {
  readonly attributesTag: number;
  /** The label that holds an event's name, and the name of one that has none. */
  readonly nameLabel: string;
  readonly defaultName: string;
  readonly unit: string;
  /** Call for each Batch. */
  begin(): void;
  /** Reads the message at the reader's position. Returns false if it was counted as rejected. */
  read(event: Event, end: number): boolean;
}

/** Steps over an id and returns where it starts. One of another length is no id, and gives 0. */
export function readId(reader: ProtoReader, bytes: number, end: number): number {
  const start = reader.delimited(end);
  return reader.pos - start === bytes ? start : 0;
}

/** Adds a string of the request to the dictionary, cut to the length of a label's value. */
export function addText({ dictionary, rules }: BatchBuilder, reader: ProtoReader, start: number, end: number): number {
  if (end - start <= rules.limits.max_label_value_bytes) return dictionary.bytes(reader, start, end);
  return dictionary.string(cutEventText(reader.bytes.toString('utf8', start, end), rules));
}
