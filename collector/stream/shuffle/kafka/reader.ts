import { Consumer, FetchIsolationLevels, findErrorBy, ListOffsetTimestamps } from '@platformatic/kafka';
import type { KafkaConfig } from '../../../../contract/kafka-config.ts';
import { clientOptions, Renewed } from './client.ts';
import type { Topic } from './topics.ts';

export interface Fetched {
  index: number;
  messages: Buffer[];
  nextOffset: number;
  hasMore: boolean;
}

const PARTITION_BYTES = 1024 * 1024;
const FETCH_BYTES = 8 * 1024 * 1024;
/** Nobody writes in transactions. */
const isolationLevel = FetchIsolationLevels.READ_UNCOMMITTED;

export const isOutOfRange = ({ cause }: Error): boolean =>
  findErrorBy(cause as Error, 'apiId', 'OFFSET_OUT_OF_RANGE') !== null;

/** Reads at the offsets that it is given. It is in no group and remembers no position: those are the database's. */
export class Reader {
  readonly #consumer: Renewed<Consumer>;

  constructor(config: KafkaConfig) {
    this.#consumer = new Renewed(async () => new Consumer({ ...(await clientOptions(config)), groupId: 'unused' }));
  }

  /** Takes an offset by partition, and answers at once. A partition with nothing new may be left out. */
  fetch(topic: Topic, offsets: ReadonlyMap<number, number>): Promise<Fetched[]> {
    return this.#consumer.use(`read topic ${topic.name}`, async (consumer) => {
      const { id, partitions } = (await consumer.metadata({ topics: [topic.name] })).topics.get(topic.name)!;
      if (id !== topic.id) throw new Error('it was deleted and created again');
      // Before Kafka 3.1 a fetch names its topics, and the client finds the names among those that it tracks.
      if (!consumer.topics.has(topic.name)) consumer.topics.track(topic.name);
      const byLeader = Map.groupBy(offsets, ([index]) => partitions[index]!.leader);
      const answers = await Promise.all(
        Array.from(byLeader, ([node, wanted]) => {
          const asked = wanted.map(([partition, offset]) => ({
            partition,
            fetchOffset: BigInt(offset),
            currentLeaderEpoch: partitions[partition]!.leaderEpoch,
            lastFetchedEpoch: -1,
            partitionMaxBytes: PARTITION_BYTES,
          }));
          const topics = [{ topicId: id, partitions: asked }];
          return consumer.fetch({ node, topics, isolationLevel, maxWaitTime: 0, maxBytes: FETCH_BYTES });
        }),
      );
      const parts = answers.flatMap(({ responses }) => responses).flatMap((response) => response.partitions);
      return parts.map(({ partitionIndex: index, records, highWatermark }) => {
        const messages: Buffer[] = [];
        let nextOffset = offsets.get(index)!;
        for (const batch of records ?? []) {
          for (const { offsetDelta, value } of batch.records) {
            // A batch comes whole, even if the offset lies within it. A copy is aligned, and pins no answer in memory.
            if (Number(batch.firstOffset) + offsetDelta >= nextOffset) messages.push(Buffer.from(value!));
          }
          nextOffset = Math.max(nextOffset, Number(batch.firstOffset) + batch.lastOffsetDelta + 1);
        }
        return { index, messages, nextOffset, hasMore: nextOffset < highWatermark };
      });
    });
  }

  /** By partition: the oldest offset that is kept, or the one after the newest. */
  offsets({ name, partitions }: Omit<Topic, 'id'>, which: 'EARLIEST' | 'LATEST'): Promise<number[]> {
    return this.#consumer.use(`list the offsets of topic ${name}`, async (consumer) => {
      const found = await consumer.listOffsets({
        topics: [name],
        timestamp: ListOffsetTimestamps[which],
        isolationLevel,
      });
      return found.get(name)!.slice(0, partitions).map(Number);
    });
  }

  close(): Promise<void> {
    return this.#consumer.close();
  }
}
