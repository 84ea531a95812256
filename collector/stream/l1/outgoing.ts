import type { Series } from '../rules/router.ts';
import type { RunningRule } from '../rules/rule.ts';
import { shardOf } from '../rules/series.ts';
import { MessageWriter, type Tally } from '../shuffle/message.ts';
import { Spares } from './spares.ts';

const writers = new Spares(() => new MessageWriter(), 128);

/** A message is closed once it is this large, so that it fits a broker's limit. */
const MESSAGE_BYTES = 256 * 1024;

/** A series, and where it is listed in the message being written. */
export interface Parcel {
  series: Series;
  message: number;
  place: number;
}

interface Slot {
  writer: MessageWriter;
  message: number;
}

/** The messages that one rule is writing for one range, one for each partition. */
export class Outgoing {
  sealedBytes = 0;
  readonly #rule: RunningRule;
  readonly #slots: (Slot | undefined)[];
  readonly #onFull: (partition: number, writer: MessageWriter) => void;

  /** `onFull` must seal the writer's message. */
  constructor(rule: RunningRule, partitions: number, onFull: (partition: number, writer: MessageWriter) => void) {
    this.#rule = rule;
    this.#slots = Array.from({ length: partitions });
    this.#onFull = onFull;
  }

  /** A writer with room, in whose message the series is listed at `parcel.place`. */
  writerFor(parcel: Parcel): MessageWriter {
    const { series } = parcel;
    const partition = series.shard % this.#slots.length;
    const slot = this.#slotOf(partition);
    if (slot.writer.bytes >= MESSAGE_BYTES) {
      this.sealedBytes += slot.writer.bytes;
      this.#onFull(partition, slot.writer);
      slot.message++;
    }
    if (parcel.message !== slot.message) {
      parcel.message = slot.message;
      parcel.place = slot.writer.addSeries(series.id, series.key);
    }
    return slot.writer;
  }

  finish(tally: Tally): void {
    if (tally.matched === undefined) return;
    const anyPartition = shardOf(parseInt(this.#rule.revision, 16)) % this.#slots.length;
    this.#slotOf(anyPartition).writer.tally = tally;
    for (const [partition, slot] of this.#slots.entries()) {
      if (slot === undefined) continue;
      this.#onFull(partition, slot.writer);
      writers.give(slot.writer);
    }
    this.#slots.fill(undefined);
  }

  #slotOf(partition: number): Slot {
    return (this.#slots[partition] ??= { writer: writers.take(), message: 0 });
  }
}
