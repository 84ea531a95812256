import { setTimeout as sleep } from 'node:timers/promises';
import { Admin, ConfigResourceTypes, findErrorBy } from '@platformatic/kafka';
import type { KafkaConfig } from '../../../../contract/kafka-config.ts';
import { clientOptions, kafkaError } from './client.ts';
import { Reader } from './reader.ts';

export interface Topic {
  /** Tells a topic from an earlier one of the same name. */
  id: string;
  name: string;
  partitions: number;
}

export interface Inspected extends Topic {
  isCompacted: boolean;
  /** The most that one request may hold for a partition, whether the topic or the broker says so. */
  maxBatchBytes: number;
  /** Every topic that we may see. */
  neighbours: string[];
}

/** An exported row cannot be split. */
const MAX_MESSAGE_BYTES = 16 * 1024 * 1024;
const USUAL_REPLICAS = 3;

async function create(admin: Admin, config: KafkaConfig, name: string): Promise<void> {
  const { brokers } = await admin.metadata({ topics: [] });
  const replicas = config.replication_factor ?? Math.min(USUAL_REPLICAS, brokers.size);
  const settings = {
    'cleanup.policy': 'delete',
    'max.message.bytes': MAX_MESSAGE_BYTES,
    // The spool lets go of what Kafka has confirmed, so one broker's word is not enough.
    'min.insync.replicas': Math.ceil(replicas / 2),
    ...(name === config.topic && { 'retention.ms': config.retention }),
  };
  const configs = Object.entries(settings).map(([key, value]) => ({ name: key, value: String(value) }));
  await admin.createTopics({ topics: [name], partitions: config.partitions, replicas, configs }).catch((error) => {
    if (!findErrorBy(error, 'apiId', 'TOPIC_ALREADY_EXISTS')) throw error;
  });
}

async function settingsOf(
  admin: Admin,
  resourceName: string,
): Promise<Pick<Inspected, 'isCompacted' | 'maxBatchBytes'>> {
  const configurationKeys = ['cleanup.policy', 'max.message.bytes', 'segment.bytes'];
  const resource = { resourceType: ConfigResourceTypes.TOPIC, resourceName, configurationKeys };
  const [found] = await admin.describeConfigs({ resources: [resource] });
  const valueOf = (key: string): string => found!.configs.find(({ name }) => name === key)?.value ?? '';
  const limitOf = (key: string): number => Number(valueOf(key) || Infinity);
  return {
    isCompacted: valueOf('cleanup.policy').includes('compact'),
    maxBatchBytes: Math.min(limitOf('max.message.bytes'), limitOf('segment.bytes')),
  };
}

/** Describes a topic, and first creates it if it is missing and `mayCreate`. */
export async function ensureTopic(config: KafkaConfig, name: string, { mayCreate = true } = {}): Promise<Inspected> {
  let admin: Admin | undefined;
  let action = `reach ${config.brokers.join(', ')}`;
  try {
    admin = new Admin(await clientOptions(config));
    const neighbours = await admin.listTopics();
    if (mayCreate && !neighbours.includes(name)) {
      action = `create topic ${name}`;
      await create(admin, config, name);
      await becomeServed(config, name);
    }
    action = `describe topic ${name}`;
    const { id, partitionsCount } = (await admin.metadata({ topics: [name], forceUpdate: true })).topics.get(name)!;
    return { id, name, partitions: partitionsCount, neighbours, ...(await settingsOf(admin, name)) };
  } catch (error) {
    throw kafkaError(action, error);
  } finally {
    await admin?.close().catch(() => {});
  }
}

/** The controller answers before the brokers have heard, and they list a topic before they lead its partitions. */
async function becomeServed(config: KafkaConfig, name: string): Promise<void> {
  const reader = new Reader(config);
  const ask = (): Promise<unknown> => reader.offsets({ name, partitions: config.partitions }, 'LATEST');
  for (let tries = 0; tries < 50 && !(await ask().catch(() => false)); tries++) await sleep(100);
  await reader.close();
}
