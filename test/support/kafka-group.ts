import { afterAll, afterEach, beforeAll } from 'vitest';
import { Collector } from './collector.ts';
import { Kafka } from './kafka.ts';
import { Postgres } from './postgres.ts';
import { QUICK } from './rollups.ts';

/** A broker and a database for one test file; call it once at the top. Collectors end with their test. */
export function groupRig(brokerOptions = {}) {
  const started: Collector[] = [];
  const rig = {
    kafka: undefined as Kafka,
    postgres: undefined as Postgres,
    /** For collectors that share a new topic and a new database. */
    async config(more = {}, kafkaKeys = {}) {
      const store = { url: await rig.postgres.createDatabase(), replicas: 3 };
      return { kafka: rig.kafka.section(kafkaKeys), store, stream: QUICK, drain_timeout: '5s', ...more };
    },
    async start(config, count = 1) {
      const collectors = await Promise.all(Array.from({ length: count }, () => Collector.start(config)));
      started.push(...collectors);
      return collectors;
    },
  };
  beforeAll(async () => {
    [rig.kafka, rig.postgres] = await Promise.all([Kafka.start(brokerOptions), Postgres.start()]);
  });
  afterEach(() => Promise.all(started.splice(0).map((collector) => collector.stop())));
  afterAll(() => rig.postgres?.remove());
  return rig;
}
