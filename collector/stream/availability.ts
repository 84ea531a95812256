import type { Config } from '../../contract/config.ts';
import type { KafkaConfig } from '../../contract/kafka-config.ts';
import { locate } from '../db/location.ts';

/** Kafka is of no use without a database that all collectors share. */
export function kafkaOf(config: Config): KafkaConfig | undefined {
  return locate(config, 'rollups').engine === 'postgres' ? config.kafka : undefined;
}

/** Why no rule may run, if so: each replica would count only its own share. */
export function reasonOff(config: Config): string | undefined {
  const { store, kafka } = config;
  if (kafkaOf(config) !== undefined) return undefined;
  if (kafka !== undefined) return 'kafka needs a PostgreSQL store; set store.url or store.url_file';
  if (store.replicas === 1) return undefined;
  return (
    `each of the ${store.replicas} collectors sees only its own share of the samples; ` +
    'roll-ups across collectors need kafka.brokers and a PostgreSQL store'
  );
}
