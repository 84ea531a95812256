import { findErrorBy, ProduceAcks, Producer, type ProduceResult } from '@platformatic/kafka';
import type { KafkaConfig } from '../../../../contract/kafka-config.ts';
import { clientOptions, Renewed } from './client.ts';
import { ensureTopic } from './topics.ts';

export interface Outgoing {
  partition: number;
  key?: Buffer;
  bytes: Buffer;
}

/** All that one request holds for a partition, if the topic takes as much. It fits a fetch. */
const BATCH_BYTES = 900_000;
/** Packing adds a little to bytes that it cannot shorten. */
const PACKED_SHARE = 0.9;
const BATCH_OVERHEAD_BYTES = 128;
const MIN_BATCH_BYTES = 512;
const REQUEST_BYTES = 16 * 1024 * 1024;
const RECORD_OVERHEAD_BYTES = 32;

export const sizeOf = ({ key, bytes }: Outgoing): number => (key?.length ?? 0) + bytes.length;

export const isTooLarge = ({ cause }: Error): boolean =>
  ['MESSAGE_TOO_LARGE', 'RECORD_LIST_TOO_LARGE'].some((id) => findErrorBy(cause as Error, 'apiId', id) !== null);

/** Splits messages into requests, so that each partition's stay in order. */
export function wavesOf(messages: readonly Outgoing[], batchBytes: number): Outgoing[][] {
  const waves: { messages: Outgoing[]; bytes: number }[] = [];
  const batches = new Map<number, { wave: number; bytes: number }>();
  for (const message of messages) {
    const bytes = RECORD_OVERHEAD_BYTES + sizeOf(message);
    let batch = batches.get(message.partition) ?? { wave: 0, bytes: 0 };
    while ((batch.bytes > 0 && batch.bytes + bytes > batchBytes) || (waves[batch.wave]?.bytes ?? 0) > REQUEST_BYTES) {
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
  /** By topic. Asked again after a refusal, since a limit can be lowered at any time. */
  readonly #batchBytes = new Map<string, number>();

  constructor(config: KafkaConfig) {
    this.#config = config;
    this.#producer = new Renewed(async () => new Producer(await clientOptions(config)));
  }

  /** The `sizeOf` a message that the topic is sure to take. */
  async roomIn(topic: string): Promise<number> {
    return (await this.#batchBytesOf(topic)) - RECORD_OVERHEAD_BYTES;
  }

  /** Calls must not overlap. */
  async write(topic: string, messages: readonly Outgoing[]): Promise<void> {
    for (const wave of wavesOf(messages, await this.#batchBytesOf(topic))) await this.#send(topic, wave);
  }

  /** Gives the message's offset. */
  async writeOne(topic: string, message: Outgoing): Promise<number> {
    return Number((await this.#send(topic, [message])).offsets![0]!.offset);
  }

  close(): Promise<void> {
    return this.#producer.close();
  }

  async #batchBytesOf(topic: string): Promise<number> {
    if (!this.#batchBytes.has(topic)) {
      const { maxBatchBytes } = await ensureTopic(this.#config, topic, { mayCreate: false });
      const bytes = Math.floor(maxBatchBytes * PACKED_SHARE) - BATCH_OVERHEAD_BYTES;
      if (bytes < MIN_BATCH_BYTES) {
        throw new Error(`kafka: topic ${topic} takes only ${maxBatchBytes} bytes at once; raise its max.message.bytes`);
      }
      this.#batchBytes.set(topic, Math.min(bytes, BATCH_BYTES));
    }
    return this.#batchBytes.get(topic)!;
  }

  async #send(topic: string, wave: readonly Outgoing[]): Promise<ProduceResult> {
    try {
      return await this.#producer.use(`write to topic ${topic}`, (producer) =>
        producer.send({
          messages: wave.map(({ partition, key, bytes }) => ({ topic, partition, key, value: bytes })),
          acks: ProduceAcks.ALL,
          compression: this.#config.compression,
        }),
      );
    } catch (error) {
      if (isTooLarge(error as Error)) this.#batchBytes.delete(topic);
      throw error;
    }
  }
}
