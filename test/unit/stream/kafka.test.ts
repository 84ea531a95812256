import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { wavesOf } from '../../../collector/stream/shuffle/kafka/writer.ts';
import { openConfig } from '../../support/config.ts';

const BROKER_LIMIT = 2 ** 20;

it("splits messages into requests that keep each partition's order and fit a broker's limit", async () => {
  const pool = Buffer.alloc(3 * BROKER_LIMIT);
  const message = fc.record({
    partition: fc.nat(40),
    size: fc.constantFrom(10, 300_000, 800_000, pool.length),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(message, { maxLength: 200, size: 'max' }), (drafts) => {
      const messages = drafts.map(({ partition, size }, id) => ({ id, partition, bytes: pool.subarray(0, size) }));
      const waves = wavesOf(messages, BROKER_LIMIT);
      const order = (list) => list.toSorted((a, b) => a.partition - b.partition).map(({ id }) => id);
      assert.deepEqual(order(waves.flat()), order(messages));
      for (const batch of waves.flatMap((wave) => [...Map.groupBy(wave, ({ partition }) => partition).values()])) {
        assert.ok(batch.length === 1 || batch.reduce((sum, { bytes }) => sum + bytes.length, 0) < BROKER_LIMIT);
      }
    }),
  );
});

const kafkaOf = (kafka) => openConfig({ 'config.yaml': { kafka } }).source.current.kafka;

it.each(['kafka', 'kafka-0.kafka.svc:9093', '[::1]:9092'])('takes the broker %s', (broker) => {
  expect(kafkaOf({ brokers: [broker] }).brokers).toEqual([broker]);
});

it.each([
  [{ brokers: ['PLAINTEXT://kafka:9092'] }, /with no scheme/],
  [{ brokers: ['a:9092,b:9092'] }, /one "host:port" for each entry/],
  [{ brokers: ['a:70000'] }, /host:port/],
  [{ brokers: ['a'], partitions: 257 }, /256/],
  [{ brokers: ['a'], topic: 'metricmeta-rows' }, /must differ from topic/],
  [{ brokers: ['a'], sasl: { password_file: 'p' } }, /either username or username_file/],
])('refuses %j', (kafka, pattern) => {
  expect(() => kafkaOf(kafka)).toThrow(pattern);
});
