import { murmur2 } from '@platformatic/kafka';
import type { KafkaConfig } from '../../../../contract/kafka-config.ts';
import type { RowEvent } from '../../export/letters.ts';
import { ensureTopic, type Topic } from './topics.ts';
import { isTooLarge, sizeOf, Writer, type Outgoing } from './writer.ts';

/** Exports rows to their topic: a record for each event, keyed by its series so that those stay in order. */
export class Publisher {
  readonly #config: KafkaConfig;
  readonly #writer: Writer;
  #topic: Topic | undefined;

  constructor(config: KafkaConfig) {
    this.#config = config;
    this.#writer = new Writer(config);
  }

  /** Takes a letter. Gives a reason if the topic will never take some of its rows; the others are written. */
  async publish(payload: string): Promise<string | undefined> {
    const { name, partitions } = (this.#topic ??= await ensureTopic(this.#config, this.#config.export_topic));
    const messages = (JSON.parse(payload) as RowEvent[]).map((event) => {
      const key = Buffer.from(JSON.stringify([event.dataid, event.rule, event.labels]));
      return { partition: (murmur2(key) & 0x7fffffff) % partitions, key, bytes: Buffer.from(JSON.stringify(event)) };
    });
    try {
      return await this.#write(name, messages);
    } catch (error) {
      this.#topic = undefined;
      throw error;
    }
  }

  close(): Promise<void> {
    return this.#writer.close();
  }

  /** A large record may still fit once it is packed. It goes alone, so that its refusal costs no other. */
  async #write(topic: string, messages: Outgoing[]): Promise<string | undefined> {
    const room = await this.#writer.roomIn(topic);
    let [from, refused] = [0, 0];
    for (const [at, message] of messages.entries()) {
      if (sizeOf(message) <= room) continue;
      await this.#writer.write(topic, messages.slice(from, at));
      from = at + 1;
      await this.#writer.writeOne(topic, message).catch((error: Error) => {
        if (!isTooLarge(error)) throw error;
        refused++;
      });
    }
    await this.#writer.write(topic, messages.slice(from));
    if (refused === 0) return undefined;
    return `kafka: ${refused} of ${messages.length} records were too large for topic ${topic}; raise its max.message.bytes`;
  }
}
