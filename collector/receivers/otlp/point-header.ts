import { Point } from '../../batch/builder.ts';
import type { ProtoReader } from '../../wire/proto-reader.ts';
import { tagsOf } from '../../wire/schema.ts';
import { AttributeSpan } from './attributes.ts';
import { OTLP } from './schema.ts';

const { timeUnixNano: TIME_TAG, startTimeUnixNano: START_TAG } = tagsOf(OTLP, 'NumberPoint');
const NO_RECORDED_VALUE = 1;

/** The fields that every kind of point has, each under a number of its own. */
export interface HeaderTags {
  readonly attributes: number;
  readonly flags: number;
  readonly exemplars: number;
}

/** Objects of one shape, so that the code which reads them is compiled once. */
export function headerTags({
  attributes,
  flags,
  exemplars = -1,
}: Omit<HeaderTags, 'exemplars'> & { exemplars?: number }): HeaderTags {
  return { attributes, flags, exemplars };
}

/** The part of an OTLP point that does not depend on its kind. */
export class PointHeader {
  readonly point = new Point();
  readonly attributes = new AttributeSpan();
  tags!: HeaderTags;
  isStale = false;
  /** Offset of the first exemplar's tag, or 0. */
  exemplarsAt = 0;

  begin(tags: HeaderTags): void {
    this.tags = tags;
    this.attributes.tag = tags.attributes;
    this.attributes.start = this.attributes.end = this.exemplarsAt = 0;
    this.point.timeMs = this.point.startMs = 0;
    this.isStale = false;
  }

  /** Reads or skips the field whose tag began at `tagAt`. */
  read(reader: ProtoReader, tag: number, tagAt: number, end: number): void {
    if (tag === this.tags.attributes) {
      if (this.attributes.end === 0) this.attributes.start = tagAt;
      this.attributes.end = reader.pos = reader.enter(end);
    } else if (tag === TIME_TAG) {
      this.point.timeMs = reader.nanosAsMillis(end);
    } else if (tag === START_TAG) {
      this.point.startMs = reader.nanosAsMillis(end);
    } else if (tag === this.tags.flags) {
      this.isStale = (reader.varint(end) & NO_RECORDED_VALUE) !== 0;
    } else {
      if (tag === this.tags.exemplars) this.exemplarsAt ||= tagAt;
      reader.skip(tag, end);
    }
  }
}
