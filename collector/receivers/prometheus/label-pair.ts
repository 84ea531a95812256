import { spells, type Bytes } from '../../wire/bytes.ts';
import type { ProtoReader } from '../../wire/proto-reader.ts';
import { REMOTE_WRITE } from '../../wire/remote-write.ts';
import { tagsOf } from '../../wire/schema.ts';

const LabelTag = tagsOf(REMOTE_WRITE, 'Label');

/** Where a label's name and value lie in a request. Receivers reuse one. */
export class LabelPair {
  nameStart = 0;
  nameEnd = 0;
  valueStart = 0;
  valueEnd = 0;

  /** Reads a label message, which remote write 1 and the protobuf exposition format write alike. */
  read(reader: ProtoReader, end: number): this {
    this.nameStart = this.nameEnd = this.valueStart = this.valueEnd = 0;
    for (let at = reader.pos; at < end;) {
      at = reader.field(at, end);
      if (reader.tag === LabelTag.name) {
        this.nameStart = reader.pos;
        this.nameEnd = at;
      } else if (reader.tag === LabelTag.value) {
        this.valueStart = reader.pos;
        this.valueEnd = at;
      }
    }
    reader.pos = end;
    return this;
  }
}

export function isNameKey(source: Bytes, start: number, end: number): boolean {
  return spells(source, start, end, '__name__');
}
