import { ProduceAcks, Producer } from '@platformatic/kafka';
import type { KafkaConfig } from '../../../../contract/kafka-config.ts';
import { clientOptions, Renewed } from './client.ts';

export interface Outgoing {
  partition: number;
  key?: Buffer;
  bytes: Buffer;
}

/** Under a broker's default limit, which applies to all that one request holds for a partition. */
const BATCH_BYTES = 900_000;
const REQUEST_BYTES = 16 * 1024 * 1024;
const RECORD_OVERHEAD_BYTES = 32;

/** Splits messages into requests, so that each partition's stay in order. */
export function wavesOf(messages: readonly Outgoing[]): Outgoing[][] {
  const waves: { messages: Outgoing[]; bytes: number }[] = [];
  const batches = new Map<number, { wave: number; bytes: number }>();
  for (const message of messages) {
    const bytes = RECORD_OVERHEAD_BYTES + (message.key?.length ?? 0) + message.bytes.length;
    let batch = batches.get(message.partition) ?? { wave: 0, bytes: 0 };
    while ((batch.bytes > 0 && batch.bytes + bytes > BATCH_BYTES) || (waves[batch.wave]?.bytes ?? 0) > REQUEST_BYTES) {
      batch = { wave: batch.wave + 1, bytes: 0 };
    }
    const wave = (waves[batch.wave] ??= { messages: [], bytes: 0 });
    wave.messages.push(message);
    wave.bytes += bytes;
    batch.bytes += bytes;
    batches.set(message.partition, batch);
  }
  return waves.map((wave) => wave.messages);
}

/**
 * Writes without gaps. A broker stores a partition's part of a request whole or not at all, and a request leaves only
 * when all before it are confirmed. So one that arrives late, after we gave up on it, can only be a repeat.
 */
export class Writer {
  readonly #producer: Renewed<Producer>;
  readonly #config: KafkaConfig;

  constructor(config: KafkaConfig) {
    this.#config = config;
    this.#producer = new Renewed(() => new Producer(clientOptions(config)));
  }

  /** Calls must not overlap. */
  async write(topic: string, messages: readonly Outgoing[]): Promise<void> {
    for (const wave of wavesOf(messages)) {
      await this.#producer.use(`write to topic ${topic}`, (producer) =>
        producer.send({
          messages: wave.map(({ partition, key, bytes }) => ({ topic, partition, key, value: bytes })),
          acks: ProduceAcks.ALL,
          compression: this.#config.compression,
        }),
      );
    }
  }

  close(): Promise<void> {
    return this.#producer.close();
  }
}
