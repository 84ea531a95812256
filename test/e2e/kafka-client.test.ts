/** The shuffle's use of the Kafka client, against a real broker and with no collector. */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { Consumer, kListApis } from '@platformatic/kafka';
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { Reader } from '../../collector/stream/shuffle/kafka/reader.ts';
import { ensureTopic } from '../../collector/stream/shuffle/kafka/topics.ts';
import { Writer } from '../../collector/stream/shuffle/kafka/writer.ts';
import { kafkaSchema } from '../../contract/kafka-config.ts';
import { eventually } from '../support/eventually.ts';
import { Kafka } from '../support/kafka.ts';

let kafka: Kafka;
beforeAll(async () => void (kafka = await Kafka.start()), 120_000);
afterAll(() => kafka?.stop());

/** Writes one message to a new topic, and gives what is read back. */
async function roundTrip(bytes: Buffer, section = {}) {
  const config = kafkaSchema.parse(kafka.section({ partitions: 1, ...section }));
  const [writer, reader] = [new Writer(config), new Reader(config)];
  onTestFinished(() => Promise.all([writer.close(), reader.close()]));
  const topic = await eventually(() => ensureTopic(config, config.topic));
  await eventually(() => writer.write(topic.name, [{ partition: 0, bytes }]));
  const [{ messages }] = await eventually(() => reader.fetch(topic, new Map([[0, 0]])));
  return Buffer.concat(messages);
}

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
  expect(String(await roundTrip(Buffer.from('row'), { brokers }))).toBe('row');
});

it('reads from a broker whose fetches name topics, as before Kafka 3.1', async () => {
  const listApis = Consumer.prototype[kListApis];
  const spy = vi.spyOn(Consumer.prototype, kListApis).mockImplementation(function (done) {
    const capped = (api) => (api.name === 'Fetch' ? { ...api, maxVersion: 12 } : api);
    listApis.call(this, (error, apis) => done(error, apis?.map(capped)));
  });
  onTestFinished(() => spy.mockRestore());
  expect(String(await roundTrip(Buffer.from('row')))).toBe('row');
});
