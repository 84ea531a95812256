import { createPrivateKey, randomBytes } from 'node:crypto';
import { existsSync, globSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Admin, Consumer } from '@platformatic/kafka';
import { eventually } from './eventually.ts';
import { freePort, Process, ROOT } from './process.ts';
import { scratchDir } from './scratch.ts';

const JAVA = join(ROOT, '.tools/bin/kafka-java');
const SMALL = ['-Xmx256m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1', '-XX:-UsePerfData'];

export const KAFKA_USER = { username: 'collector', password: 'a password for tests' };

const freeAddress = async () => `127.0.0.1:${await freePort()}`;

/** Settings for a listener that wants TLS and `KAFKA_USER`, by PLAIN or SCRAM. */
function secureSettings(dir: string, { cert, key }) {
  writeFileSync(join(dir, 'broker.pem'), `${createPrivateKey(key).export({ type: 'pkcs8', format: 'pem' })}${cert}`);
  const module = 'org.apache.kafka.common.security';
  return {
    'ssl.keystore.type': 'PEM',
    'ssl.keystore.location': join(dir, 'broker.pem'),
    'listener.name.secure.sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-512',
    'listener.name.secure.plain.sasl.jaas.config': `${module}.plain.PlainLoginModule required user_${KAFKA_USER.username}="${KAFKA_USER.password}";`,
    'listener.name.secure.scram-sha-512.sasl.jaas.config': `${module}.scram.ScramLoginModule required;`,
  };
}

/** A real Kafka broker in KRaft mode, on free ports of 127.0.0.1. `scripts/kafka.sh` provides it. */
export class Kafka {
  readonly #dir = scratchDir('kafka');
  readonly #settingsFile = join(this.#dir, 'server.properties');
  #topics = 0;
  address!: string;
  /** Listens only if the broker was given a certificate. */
  secureAddress!: string;
  process!: Process;

  static async start({ certificate } = {}) {
    return (await Kafka.startCluster(1, { certificate }))[0];
  }

  /** Each broker is a controller too. Its node id is its place in the list. */
  static async startCluster(size: number, { certificate } = {}) {
    if (!existsSync(JAVA)) throw new Error('Kafka is missing; run scripts/kafka.sh');
    const controllers = await Promise.all(Array.from({ length: size }, freeAddress));
    const id = randomBytes(16).fill(1, 0, 1).toString('base64url');
    const brokers = controllers.map(() => new Kafka());
    await Promise.all(brokers.map((broker, node) => broker.#format(node, { id, controllers, certificate })));
    await Promise.all(brokers.map((broker) => broker.resume()));
    return brokers;
  }

  async #format(node: number, { id, controllers, certificate }) {
    this.address = await freeAddress();
    this.secureAddress = await freeAddress();
    const listeners = `PLAINTEXT://${this.address}${certificate ? `,SECURE://${this.secureAddress}` : ''}`;
    const settings = {
      'process.roles': 'broker,controller',
      'node.id': node,
      'controller.quorum.voters': controllers.map((address, voter) => `${voter}@${address}`).join(),
      'controller.listener.names': 'CONTROLLER',
      listeners: `${listeners},CONTROLLER://${controllers[node]}`,
      'advertised.listeners': listeners,
      'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SECURE:SASL_SSL',
      'log.dirs': join(this.#dir, 'logs'),
      'log.cleaner.dedupe.buffer.size': 2 ** 21,
      'log.index.size.max.bytes': 2 ** 20,
      'auto.create.topics.enable': false,
      'offsets.topic.replication.factor': controllers.length,
      'offsets.topic.num.partitions': 1,
      'group.initial.rebalance.delay.ms': 0,
      'group.min.session.timeout.ms': 1000,
      ...(certificate && secureSettings(this.#dir, certificate)),
    };
    const lines = Object.entries(settings).map(([name, value]) => `${name}=${value}\n`);
    writeFileSync(this.#settingsFile, lines.join(''));

    const format = new Process(JAVA, [
      ...SMALL,
      'kafka.tools.StorageTool',
      'format',
      `--config=${this.#settingsFile}`,
      `--cluster-id=${id}`,
      `--add-scram=SCRAM-SHA-512=[name=${KAFKA_USER.username},password="${KAFKA_USER.password}"]`,
    ]);
    if ((await format.exited) !== 0) throw new Error(`cannot format Kafka's storage:\n${format.output}`);
  }

  /** A `kafka` section with topics of its own, and a session short enough for tests. */
  section(more = {}) {
    const topic = `shuffle-${++this.#topics}`;
    const names = { topic, export_topic: `rows-${this.#topics}` };
    return { brokers: [this.address], ...names, partitions: 6, session_timeout: '3s', ...more };
  }

  async admin<Result>(work: (admin: Admin) => Promise<Result>) {
    const admin = new Admin({ clientId: 'test', bootstrapBrokers: [this.address], retries: 0 });
    try {
      return await work(admin);
    } finally {
      await admin.close();
    }
  }

  createTopics(topics: string[], partitions: number, settings = {}) {
    const configs = Object.entries(settings).map(([name, value]) => ({ name, value: String(value) }));
    return this.admin((admin) => admin.createTopics({ topics, partitions, replicas: 1, configs }));
  }

  /** Waits until a group has settled with this many members. */
  members(group: string, count: number) {
    return eventually(async () => {
      const { state, members } = (await this.admin((admin) => admin.describeGroups({ groups: [group] }))).get(group);
      if (!/stable/i.test(state) || members.size !== count) throw new Error(`${group} is ${state}, ${members.size}`);
    }, 60_000);
  }

  /** All that a topic holds, with keys and values as text. */
  async read(topic: string) {
    const groupId = `reader-${randomBytes(4).toString('hex')}`;
    const consumer = new Consumer({ clientId: 'test', groupId, bootstrapBrokers: [this.address], maxWaitTime: 100 });
    try {
      const stream = await consumer.consume({ topics: [topic], mode: 'earliest', maxFetches: 1, autocommit: false });
      return await Array.fromAsync(stream, ({ key, value }) => ({ key: String(key), value: String(value) }));
    } finally {
      await consumer.close(true);
    }
  }

  storedBytes(topic: string) {
    return globSync(join(this.#dir, `logs/${topic}-*/*.log`)).reduce((sum, file) => sum + statSync(file).size, 0);
  }

  /** As in a crash. */
  async stop() {
    await this.process.stop();
  }

  async resume() {
    const quiet = '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn';
    this.process = new Process(JAVA, [...SMALL, quiet, 'kafka.Kafka', this.#settingsFile]);
    await eventually(async () => this.process.alive && (await this.admin((admin) => admin.listTopics())), 120_000);
    if (!this.process.alive) throw new Error(`Kafka did not start:\n${this.process.output}`);
  }
}
