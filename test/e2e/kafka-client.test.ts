/** The shuffle's use of the Kafka client, against a real broker and with no collector. */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { ConfigResourceTypes, Consumer, kListApis } from '@platformatic/kafka';
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { readMessages, writeMessages } from '../../collector/stream/shuffle/kafka/fragments.ts';
import { Reader } from '../../collector/stream/shuffle/kafka/reader.ts';
import { ensureTopic } from '../../collector/stream/shuffle/kafka/topics.ts';
import { Writer } from '../../collector/stream/shuffle/kafka/writer.ts';
import { kafkaSchema } from '../../contract/kafka-config.ts';
import { eventually } from '../support/eventually.ts';
import { Kafka } from '../support/kafka.ts';

let kafka: Kafka;
beforeAll(async () => void (kafka = await Kafka.start()), 120_000);
afterAll(() => kafka?.stop());

async function newTopic(section = {}) {
  const config = kafkaSchema.parse(kafka.section({ partitions: 1, ...section }));
  const [writer, reader] = [new Writer(config), new Reader(config)];
  onTestFinished(() => Promise.all([writer.close(), reader.close()]));
  const topic = await eventually(() => ensureTopic(config, config.topic));
  return {
    name: topic.name,
    write: (bytes: Buffer) => eventually(() => writeMessages(writer, topic.name, [{ partition: 0, bytes }])),
    async read(offset = 0) {
      const all = { messages: [], lost: 0 };
      for (let fetched = { nextOffset: offset, hasMore: true }; fetched.hasMore;) {
        [fetched] = await eventually(() => reader.fetch(topic, new Map([[0, fetched.nextOffset]])));
        const { messages, lost } = await readMessages(reader, topic, fetched);
        all.messages.push(...messages);
        all.lost += lost;
      }
      return all;
    },
  };
}

/** Writes one message to a new topic, and gives what is read back. */
async function roundTrip(bytes: Buffer, section = {}) {
  const topic = await newTopic(section);
  await topic.write(bytes);
  return Buffer.concat((await topic.read()).messages);
}

it("follows a limit that is lowered, reads from amid a message's fragments, and notices their expiry", async () => {
  const { name, write, read } = await newTopic();
  const [small, large] = [Buffer.from('small'), randomBytes(5000)];
  await write(small);
  const configs = [{ name: 'max.message.bytes', value: '1024' }];
  const resources = [{ resourceType: ConfigResourceTypes.TOPIC, resourceName: name, configs }];
  await kafka.admin((admin) => admin.alterConfigs({ resources }));
  const config = kafkaSchema.parse({ brokers: [kafka.address] });
  await eventually(async () => expect((await ensureTopic(config, name)).maxBatchBytes).toBe(1024));
  await write(large);
  await write(small);
  expect(await read(3)).toEqual({ messages: [large, small], lost: 0 });
  await kafka.admin((admin) => admin.deleteRecords({ topics: [{ name, partitions: [{ partition: 0, offset: 3n }] }] }));
  expect(await read(3)).toEqual({ messages: [small], lost: 1 });
});

it.each(['none', 'snappy', 'lz4', 'zstd'])(
  'carries a message larger than a fetch, packed by %s',
  async (compression) => {
    const bytes = randomBytes(12 * 2 ** 20);
    expect((await roundTrip(bytes, { compression })).equals(bytes)).toBe(true);
  },
);

it('gets past a first broker that takes connections and answers nothing, as a proxy to a dead one does', async () => {
  const dead = createServer((socket) => socket.once('data', () => socket.destroy()));
  await once(dead.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void dead.close());
  const brokers = [`127.0.0.1:${dead.address().port}`, kafka.address];
  expect(String(await roundTrip(Buffer.from('a row'), { brokers }))).toBe('a row');
});

it('never waits for a broker that hangs while another answers', async () => {
  const hung = createServer((socket) => socket.on('error', () => {}).unref());
  await once(hung.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void hung.close());
  const { name } = await newTopic();
  const config = kafkaSchema.parse({ brokers: [`127.0.0.1:${hung.address().port}`, kafka.address] });
  const found = await Promise.all(Array.from({ length: 10 }, () => ensureTopic(config, name)));
  expect(new Set(found.map((topic) => topic.name))).toEqual(new Set([name]));
});

it('reads from a broker whose fetches name topics, as before Kafka 3.1', async () => {
  const listApis = Consumer.prototype[kListApis];
  const spy = vi.spyOn(Consumer.prototype, kListApis).mockImplementation(function (done) {
    const capped = (api) => (api.name === 'Fetch' ? { ...api, maxVersion: 12 } : api);
    listApis.call(this, (error, apis) => done(error, apis?.map(capped)));
  });
  onTestFinished(() => spy.mockRestore());
  expect(String(await roundTrip(Buffer.from('a row')))).toBe('a row');
});
