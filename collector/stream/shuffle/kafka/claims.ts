import type { Owner } from '../../l2/owner.ts';
import type { Partition } from '../../l2/partition.ts';
import { readMessages } from './fragments.ts';
import type { Member } from './member.ts';
import { isOutOfRange, type Reader } from './reader.ts';
import { currentTopic } from './registry.ts';
import type { GroupDb } from './schema.ts';
import type { Topic } from './topics.ts';

/** Input that Kafka had confirmed, and no longer has. */
export interface Gap {
  message: string;
  /** Left out if nobody can know. */
  messages?: number;
}

const offsetOf = ({ nextOffset }: Partition): number => nextOffset ?? 0;

/** Holds the partitions that the group has given us, and feeds them. */
export class Claims {
  readonly #owner: Owner;
  readonly #reader: Reader;
  readonly #onGap: (gap: Gap) => void;
  readonly #held = new Map<number, Partition>();
  /** Taken over, and not yet read to their end. */
  readonly #catchingUp = new WeakSet<Partition>();
  #memberId: string | null = null;

  constructor(owner: Owner, reader: Reader, onGap: (gap: Gap) => void) {
    this.#owner = owner;
    this.#reader = reader;
    this.#onGap = onGap;
  }

  async follow(member: Member, db: () => Promise<GroupDb>): Promise<void> {
    if (member.id !== this.#memberId) this.releaseAll();
    this.#memberId = member.id;
    for (const [index, partition] of this.#held) {
      if (!member.partitions.includes(index)) partition.release();
      if (partition.isOver) this.#held.delete(index);
    }
    for (const index of member.partitions) {
      // A claim fences whoever has the partition, so it needs a recent word from the group.
      if (this.#held.has(index) || !member.isCurrent || !member.partitions.includes(index)) continue;
      const partition = await this.#owner.claim({ index, count: member.topic.partitions });
      try {
        // After the claim, since a later change of topic fences it.
        if ((await currentTopic(await db()))?.id !== member.topic.id) throw new TopicChangedError();
      } catch (error) {
        partition.release();
        throw error;
      }
      this.#held.set(index, partition);
      this.#catchingUp.add(partition);
    }
  }

  /** Says whether more is waiting. */
  async feed(topic: Topic): Promise<boolean> {
    if (this.#held.size === 0) return false;
    const offsets = new Map(Array.from(this.#held, ([index, partition]) => [index, offsetOf(partition)]));
    const all = await this.#reader.fetch(topic, offsets).catch(async (error: Error) => {
      if (!isOutOfRange(error) || !(await this.#skipGaps(topic))) throw error;
    });
    if (all === undefined) return true;
    let isBehind = false;
    for (const fetched of all) {
      const { index, nextOffset, hasMore } = fetched;
      const { messages, lost } = await readMessages(this.#reader, topic, fetched);
      if (lost > 0) {
        const message = `fragments of ${lost} messages in partition ${index} of topic ${topic.name} expired unread`;
        this.#onGap({ message, messages: lost });
      }
      const partition = this.#held.get(index)!;
      try {
        if (nextOffset > offsetOf(partition)) await partition.receive(messages, nextOffset);
        // Readers have gone without rows since the last owner's last round.
        if (!hasMore && this.#catchingUp.delete(partition)) await partition.persist();
        isBehind ||= hasMore;
      } catch {
        // That ends the claim, which the owner reports. The other partitions go on.
      }
    }
    return isBehind;
  }

  releaseAll(): void {
    for (const partition of this.#held.values()) partition.release();
    this.#held.clear();
  }

  /** Reports first and moves on after, so that a crash can repeat a report but not lose it. */
  async #skipGaps(topic: Topic): Promise<boolean> {
    const starts = await this.#reader.offsets(topic, 'EARLIEST');
    const ends = await this.#reader.offsets(topic, 'LATEST');
    let hasSkipped = false;
    for (const [index, partition] of this.#held) {
      const [offset, start, end] = [offsetOf(partition), starts[index]!, ends[index]!];
      if (offset >= start && offset <= end) continue;
      const where = `partition ${index} of topic ${topic.name}`;
      this.#onGap(
        offset < start
          ? { message: `offsets ${offset} to ${start - 1} of ${where} expired unread`, messages: start - offset }
          : { message: `${where} was read up to offset ${offset}, but now ends at ${end}` },
      );
      // What has been seen before is dropped as a repeat.
      await partition.receive([], start);
      await partition.persist();
      hasSkipped = true;
    }
    return hasSkipped;
  }
}

export class TopicChangedError extends Error {
  constructor() {
    super('kafka: the database is no longer fed by the topic that this collector joined');
  }
}
