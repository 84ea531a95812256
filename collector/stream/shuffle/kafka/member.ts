import { Consumer, findErrorBy, type BaseOptions } from '@platformatic/kafka';
import type { KafkaConfig } from '../../../../contract/kafka-config.ts';
import { clientOptions, kafkaError } from './client.ts';
import type { Registered } from './registry.ts';

const BEATS_PER_SESSION = 10;

/** The client would ask a coordinator that hangs again and again, for minutes. */
function within(ms: number, work: Promise<unknown>): Promise<unknown> {
  const { promise: late, reject } = Promise.withResolvers<never>();
  const timer = setTimeout(() => reject(new Error('the coordinator does not answer')), ms);
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

/** One spell in the consumer group, which only shares the partitions out. It is the database that fences. */
export class Member {
  readonly topic: Registered;
  readonly #consumer: Consumer;
  readonly #sessionMs: number;
  #confirmedMs = performance.now();
  #hasFailed = false;

  private constructor(config: KafkaConfig, options: BaseOptions, topic: Registered, onChange: () => void) {
    const sessionMs = (this.#sessionMs = config.session_timeout);
    this.topic = topic;
    this.#consumer = new Consumer({
      ...options,
      groupId: config.group ?? config.topic,
      // Members must agree on this name, which keeps out collectors that have another database.
      protocols: [{ name: `metricmeta-${topic.pairing}`, version: 1 }],
      sessionTimeout: sessionMs,
      heartbeatInterval: Math.ceil(sessionMs / BEATS_PER_SESSION),
      rebalanceTimeout: 2 * sessionMs,
      requestTimeout: 3 * sessionMs,
      // A new cluster takes a moment to choose a coordinator.
      retries: 10,
      retryDelay: 300,
    });
    this.#consumer.topics.track(topic.name);
    const confirm = (): void => void (this.#confirmedMs = performance.now());
    this.#consumer.on('consumer:heartbeat:end', confirm);
    this.#consumer.on('consumer:group:join', confirm).on('consumer:group:join', onChange);
    this.#consumer.on('error', () => (this.#hasFailed = true));
  }

  static async join(config: KafkaConfig, topic: Registered, onChange: () => void): Promise<Member> {
    const member = new Member(config, await clientOptions(config), topic, onChange);
    try {
      await within(4 * member.#sessionMs, member.#consumer.joinGroup({}));
      return member;
    } catch (error) {
      void member.leave();
      const cause = findErrorBy(error as Error, 'apiId', 'INCONSISTENT_GROUP_PROTOCOL')
        ? new Error('its members use another database or topic; give each installation its own kafka.topic')
        : error;
      throw kafkaError(`join group ${member.#consumer.groupId}`, cause);
    }
  }

  /** Changes if the group has gone on without us. */
  get id(): string | null {
    return this.#consumer.memberId;
  }

  get partitions(): number[] {
    const assigned = this.#consumer.assignments?.flatMap(({ partitions }) => partitions) ?? [];
    return assigned.filter((index) => index < this.topic.partitions);
  }

  /** Whether `partitions` can be trusted. After a pause it may name what others own by now. */
  get isCurrent(): boolean {
    return this.#consumer.isActive() && performance.now() - this.#confirmedMs < this.#sessionMs / 2;
  }

  get isLost(): boolean {
    return this.#hasFailed || performance.now() - this.#confirmedMs > 3 * this.#sessionMs;
  }

  async leave(): Promise<void> {
    await within(this.#sessionMs / 2, this.#consumer.close(true)).catch(() =>
      this.#consumer.connections.close().catch(() => {}),
    );
  }
}
