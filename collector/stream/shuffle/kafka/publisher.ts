import { findErrorBy, murmur2 } from '@platformatic/kafka';
import type { KafkaConfig } from '../../../../contract/kafka-config.ts';
import type { RowEvent } from '../../export/letters.ts';
import { ensureTopic, type Topic } from './topics.ts';
import { Writer } from './writer.ts';

/** Exports rows to their topic: a record for each event, keyed by its series so that those stay in order. */
export class Publisher {
  readonly #config: KafkaConfig;
  readonly #writer: Writer;
  #topic: Topic | undefined;

  constructor(config: KafkaConfig) {
    this.#config = config;
    this.#writer = new Writer(config);
  }

  /** Takes a letter. Gives a reason if the topic will never take it. */
  async publish(payload: string): Promise<string | undefined> {
    const { name, partitions } = (this.#topic ??= await ensureTopic(this.#config, this.#config.export_topic));
    const messages = (JSON.parse(payload) as RowEvent[]).map((event) => {
      const key = Buffer.from(JSON.stringify([event.dataid, event.rule, event.labels]));
      return { partition: (murmur2(key) & 0x7fffffff) % partitions, key, bytes: Buffer.from(JSON.stringify(event)) };
    });
    try {
      await this.#writer.write(name, messages);
      return undefined;
    } catch (error) {
      const { message, cause } = error as Error;
      if (findErrorBy(cause as Error, 'apiId', 'MESSAGE_TOO_LARGE')) return message;
      this.#topic = undefined;
      throw error;
    }
  }

  close(): Promise<void> {
    return this.#writer.close();
  }
}
