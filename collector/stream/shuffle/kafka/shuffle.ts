import type { KafkaConfig } from '../../../../contract/kafka-config.ts';
import { Loop } from '../../../db/loop.ts';
import { migrate } from '../../../db/migrations.ts';
import type { Owner } from '../../l2/owner.ts';
import type { Db } from '../../store/schema.ts';
import type { Link, Shuffle } from '../shuffle.ts';
import { Claims, TopicChangedError, type Gap } from './claims.ts';
import { writeMessages } from './fragments.ts';
import { Member } from './member.ts';
import { Publisher } from './publisher.ts';
import { Reader } from './reader.ts';
import { register, type Registered } from './registry.ts';
import { SCHEMA, type GroupDb } from './schema.ts';
import { ensureTopic } from './topics.ts';
import { Watermark } from './watermark.ts';
import { Writer } from './writer.ts';

export interface KafkaShuffleOptions {
  config: KafkaConfig;
  spool: string;
  owner: Owner;
  db: () => Promise<Db>;
  onGap: (gap: Gap) => void;
}

/** The shuffle of several collectors. A message is kept once Kafka has confirmed it. */
export class KafkaShuffle implements Shuffle {
  readonly publisher: Publisher;
  readonly #options: KafkaShuffleOptions;
  readonly #writer: Writer;
  readonly #reader: Reader;
  readonly #claims: Claims;
  readonly #watermark: Watermark;
  readonly #loop: Loop;
  /** Nothing is sent before the group has let us in. From then on, sending needs neither the group nor the database. */
  #admitted: { topic: Registered; link: Link } | undefined;
  #firstAttempt = Promise.withResolvers<void>();
  #member: Member | undefined;
  #problem: Error | undefined;
  #isMigrated = false;

  constructor(options: KafkaShuffleOptions) {
    const { config, spool, owner, onGap } = (this.#options = options);
    this.publisher = new Publisher(config);
    this.#writer = new Writer(config);
    this.#reader = new Reader(config);
    this.#claims = new Claims(owner, this.#reader, onGap);
    this.#watermark = new Watermark(spool, config.absence_timeout);
    this.#loop = new Loop(
      () => this.#consume(),
      (error) => {
        this.#problem = error;
        this.#firstAttempt.resolve();
      },
    );
  }

  async open(): Promise<Link> {
    return (await this.#admission()).link;
  }

  /** Gives the time up to which the whole group's rows are complete. Throws while this collector cannot consume. */
  async checkIn(sentUntilMs: number): Promise<number> {
    const endOffsets = async (): Promise<number[]> => this.#reader.offsets((await this.#admission()).topic, 'LATEST');
    const completeMs = await this.#watermark.advance(await this.#db(), sentUntilMs, endOffsets);
    if (this.#problem !== undefined) throw this.#problem;
    return completeMs;
  }

  /** Leaves the group, so that the others need not wait for the session to end. */
  async close(): Promise<void> {
    this.#loop.stop();
    await this.#loop.idle();
    await this.#options.owner.persist();
    this.#claims.releaseAll();
    await Promise.all([this.#member?.leave(), this.#writer.close(), this.#reader.close(), this.publisher.close()]);
    await this.#watermark.checkOut(await this.#db());
  }

  async #admission(): Promise<{ topic: Registered; link: Link }> {
    await this.#firstAttempt.promise;
    if (this.#admitted === undefined) throw this.#problem ?? new Error('kafka: the group has not been joined yet');
    return this.#admitted;
  }

  async #consume(): Promise<number> {
    if (this.#problem !== undefined || this.#member === undefined || this.#member.isLost) await this.#connect();
    const member = this.#member!;
    await this.#claims.follow(member, () => this.#db());
    const hasMore = await this.#claims.feed(member.topic);
    this.#problem = undefined;
    return hasMore ? 0 : this.#options.owner.settings.flush_interval;
  }

  /** After any failure the topic is looked at again, as it may be gone or be another. */
  async #connect(): Promise<void> {
    const { config, onGap } = this.#options;
    const found = await ensureTopic(config, config.topic);
    if (found.id !== this.#admitted?.topic.id || this.#problem instanceof TopicChangedError) this.#admitted = undefined;
    const { topic, replaced } = await register(await this.#db(), found);
    if (replaced !== undefined)
      onGap({ message: `topic ${replaced} is gone, with whatever had not been read from it` });
    if (this.#admitted?.topic.pairing === topic.pairing && this.#member?.isLost === false) return;

    this.#claims.releaseAll();
    await this.#member?.leave();
    this.#member = undefined;
    this.#member = await Member.join(config, topic, () => this.#loop.wake());
    const send: Link['send'] = async (envelopes) => {
      await writeMessages(this.#writer, topic.name, envelopes);
      return { kept: Promise.resolve() };
    };
    this.#admitted = { topic, link: { partitions: topic.partitions, send } };
    this.#firstAttempt.resolve();
  }

  async #db(): Promise<GroupDb> {
    const db = await this.#options.db();
    if (!this.#isMigrated) await migrate(db as never, 'postgres', SCHEMA);
    this.#isMigrated = true;
    return db as unknown as GroupDb;
  }
}
