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

/** Reads one of a point's times. It is mostly that of the point before, and comparing is quicker than dividing. */
class TimeField {
  #low = 0;
  #high = 0;
  #ms = 0;

  read(reader: ProtoReader, end: number): number {
    const low = reader.view.getInt32(reader.pos, true);
    const high = reader.view.getInt32(reader.pos + 4, true);
    if (low !== this.#low || high !== this.#high) {
      this.#low = low;
      this.#high = high;
      this.#ms = reader.nanosAsMillis(end);
    }
    return this.#ms;
  }
}

/** The part of an OTLP point that does not depend on its kind. */
export class PointHeader {
  readonly point = new Point();
  readonly attributes = new AttributeSpan();
  readonly #time = new TimeField();
  readonly #start = new TimeField();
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

  /** Reads the field that the reader is in, if it is one of these. It lies from `start`, with its tag, to `end`. */
  read(reader: ProtoReader, start: number, end: number): void {
    const { tag } = reader;
    if (tag === this.tags.attributes) {
      if (this.attributes.end === 0) this.attributes.start = start;
      this.attributes.end = end;
    } else if (tag === TIME_TAG) {
      this.point.timeMs = this.#time.read(reader, end);
    } else if (tag === START_TAG) {
      this.point.startMs = this.#start.read(reader, end);
    } else if (tag === this.tags.flags) {
      this.isStale = (reader.varint(end) & NO_RECORDED_VALUE) !== 0;
    } else if (tag === this.tags.exemplars) {
      this.exemplarsAt ||= start;
    }
  }
}
