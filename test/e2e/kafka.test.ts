import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, it } from 'vitest';
import { Webhook } from '../support/alarms.ts';
import { createAuthority } from '../support/certificates.ts';
import { CHART } from '../support/chart.ts';
import { tenant } from '../support/collector.ts';
import { writeFiles } from '../support/config.ts';
import { eventually } from '../support/eventually.ts';
import { groupRig } from '../support/kafka-group.ts';
import { KAFKA_USER } from '../support/kafka.ts';
import { counter, point, pushMetrics } from '../support/otlp.ts';
import { freePort } from '../support/process.ts';
import {
  caughtUp,
  DAY,
  delta,
  expectPoints,
  MINUTE,
  readRollup,
  rule,
  since,
  YESTERDAY as T,
} from '../support/rollups.ts';
import { Sink } from '../support/sink.ts';

const authority = createAuthority();
const rig = groupRig({ certificate: authority.issue('broker') });

const hits = (fields = {}) => rule('hits', { match: { name: 'hits' }, by: ['service_name'], ...fields });
const rollups = [hits()];

async function push(collector, metric) {
  assert.equal((await pushMetrics(collector, [metric])).status, 200);
}
const add = (collector, value: number, timeMs = T) => push(collector, delta('hits', [point(value, timeMs)]));
const logged = (collector, pattern: RegExp) => eventually(() => assert.match(collector.process.output, pattern));
const nowhere = async () => [`127.0.0.1:${await freePort()}`];

describe.each(['in process', 'Kafka'])('the shuffle: %s', (shuffle) => {
  it('counts once across a crash, a new volume, a counter reset and a large request', async () => {
    const config = await rig.config(
      { rollups: [hits(), rule('wide', { match: { name: 'wide' }, by: ['id'] })] },
      { partitions: 1 },
    );
    if (shuffle !== 'Kafka') Object.assign(config, { kafka: undefined, store: { url: config.store.url } });
    const [collector] = await rig.start(config);
    await add(collector, 2);
    await collector.restart();
    await expectPoints(collector, 'hits', [[T, 2]]);
    await collector.stop('SIGTERM');
    rmSync(collector.dataDir, { recursive: true });
    await collector.restart();
    await add(collector, 3);
    await expectPoints(collector, 'hits', [[T, 5]]);

    const ids = Array.from({ length: 3000 }, (_, id) => String(id).padEnd(500, '.'));
    for (const [startMs, value, timeMs] of [
      [T - DAY, 100, T],
      [T - DAY, 130, T + 1],
      [T + 2, 5, T + 3],
    ]) {
      await push(
        collector,
        counter(
          'wide',
          ids.map((id) => since(startMs, value, timeMs, { id })),
        ),
      );
    }
    await eventually(async () => {
      const found = await readRollup(collector, 'wide', { from: T, to: T });
      assert.equal(found.filter(({ points }) => points[0][1] === 35).length, ids.length);
    });
  });
});

describe('collectors that share Kafka', () => {
  it('C31: total a minute once, though a third joins, and export it once', async () => {
    const sink = await Sink.start();
    const config = await rig.config({
      tenants: [tenant(1001, { deltas: 'cumulative' })],
      remote_write: [sink.backend()],
      rollups: [hits({ export: ['kafka'] })],
    });
    const [a, b] = await rig.start(config, 2);
    await add(a, 2, T + 1000);
    await add(b, 3, T + 2000);
    await expectPoints(a, 'hits', [[T, 5]]);
    const [c] = await rig.start(config);
    await rig.kafka.members(config.kafka.topic, 3);
    await add(c, 4, T + 3000);
    for (const collector of [a, b, c]) await expectPoints(collector, 'hits', [[T, 9]]);

    const totals = () => sink.samples.filter(({ name }) => name === 'hits').sort((x, y) => x.timeMs - y.timeMs);
    await eventually(() => assert.equal(totals().at(-1)?.value, 9));
    for (const same of Map.groupBy(totals(), ({ timeMs }) => timeMs).values()) {
      assert.equal(new Set(same.map(({ value }) => value)).size, 1);
    }
    await eventually(async () => {
      const records = await rig.kafka.read(config.kafka.export_topic);
      const last = (event) => records.map(({ value }) => JSON.parse(value)).findLast((row) => row.event === event);
      assert.deepEqual([last('TOTAL').values.sum, last('INCREMENT').values.sum, last('TOTAL').time], [9, 4, T]);
      assert.deepEqual(JSON.parse(records[0].key), [1001, 'hits', { service_name: 'cart' }]);
    });
  });

  it('need no more than brokers and a store, and expose what the alerts ask for', async () => {
    const store = { url: await rig.postgres.createDatabase() };
    const [collector] = await rig.start({ kafka: { brokers: [rig.kafka.address] }, store, rollups });
    await add(collector, 1);
    await expectPoints(collector, 'hits', [[T, 1]]);
    assert.doesNotMatch(collector.process.output, /"level":"(warn|error)"/);
    const page = await collector.metricsPage();
    for (const name of readFileSync(join(CHART, 'files/alerts.yaml'), 'utf8').match(/metricmeta_kafka_\w+/g)) {
      assert.ok(page.includes(`# TYPE ${name} `), name);
    }
  });

  it("forward without a broker, and judge a minute once, when that collector's share is in", async () => {
    const [sink, webhook] = [await Sink.start(), await Webhook.start()];
    const config = await rig.config({ remote_write: [sink.backend()], rollups });
    const cutOff = { ...config, kafka: { ...config.kafka, brokers: await nowhere() } };
    const [[a, b], [c]] = await Promise.all([rig.start(config, 2), rig.start(cutOff)]);
    const endMs = Math.floor(Date.now() / MINUTE) * MINUTE;
    await add(a, 2, endMs - 1);
    await add(c, 4, endMs - 2);
    await eventually(() => assert.equal(sink.samples.filter(({ name }) => name === 'hits').length, 2));
    await logged(c, /kafka: cannot reach 127.0.0.1:\d+: .*ECONNREFUSED/);
    await eventually(async () =>
      assert.equal((await rig.postgres.query('table kafka_senders', config.store.url)).length, 3),
    );
    await expectPoints(a, 'hits', [[endMs - MINUTE, 2]]);

    // With this delay the minute counts as finished from now on.
    const alarmed = {
      ...config,
      alarms: {
        interval: '100ms',
        delay: `${Date.now() - endMs}ms`,
        destinations: [{ name: 'hook', type: 'webhook', url: webhook.url, dataids: [1001] }],
      },
      rollups: [
        hits({
          alarms: [
            { name: 'low', below: 5, destinations: ['hook'] },
            { name: 'high', above: 5, destinations: ['hook'] },
          ],
        }),
      ],
    };
    await Promise.all([a, b].map((collector) => collector.reconfigure(alarmed)));
    await sleep(1500);
    assert.deepEqual(webhook.alerts, []);
    c.writeConfig(alarmed);
    await c.restart();
    await eventually(() => assert.ok(webhook.alerts.length > 0));
    await sleep(500);
    assert.deepEqual(
      webhook.alerts.map(({ status, labels, annotations }) => [status, labels.alertname, annotations.value]),
      [['firing', 'high', '6']],
    );
  });

  it('report offsets that expired while the database was down, and a deleted topic', async () => {
    const config = await rig.config({ rollups }, { partitions: 1 });
    const { topic } = config.kafka;
    const [collector] = await rig.start(config);
    await add(collector, 1);
    await expectPoints(collector, 'hits', [[T, 1]]);
    await rig.postgres.stop();
    await add(collector, 10);
    await caughtUp(collector);
    await collector.stop();
    await rig.kafka.admin((admin) =>
      admin.deleteRecords({ topics: [{ name: topic, partitions: [{ partition: 0, offset: -1n }] }] }),
    );
    await rig.postgres.resume();
    await collector.restart();
    await add(collector, 100);
    await expectPoints(collector, 'hits', [[T, 101]]);
    assert.match(collector.process.output, /offsets 1 to 1 of partition 0 of topic \S+ expired unread/);
    assert.equal(await collector.metric('metricmeta_kafka_expired_messages_total'), 1);

    await rig.kafka.admin((admin) => admin.deleteTopics({ topics: [topic] }));
    await logged(collector, /topic \S+ is gone/);
    await add(collector, 1000);
    await expectPoints(collector, 'hits', [[T, 1101]]);
    assert.equal(await collector.metric('metricmeta_kafka_losses_total'), 2);
  });

  it("keep to a topic's first partitions, and keep out another topic or database", async () => {
    const config = await rig.config({ rollups });
    const { topic } = config.kafka;
    await rig.kafka.createTopics([topic], 2);
    const [first] = await rig.start(config);
    await add(first, 1);
    await expectPoints(first, 'hits', [[T, 1]]);
    await rig.kafka.admin((admin) =>
      admin.createPartitions({ topics: [{ name: topic, count: 5, assignments: null }] }),
    );

    const [[second], [otherTopic], [otherStore]] = await Promise.all([
      rig.start(config),
      rig.start({ ...config, kafka: rig.kafka.section() }),
      rig.start({ ...config, store: { url: await rig.postgres.createDatabase() } }),
    ]);
    await add(otherTopic, 100);
    await add(otherStore, 100);
    await logged(otherTopic, new RegExp(`this database is fed by topic ${topic}`));
    await logged(otherStore, /its members use another database/);
    await add(second, 2);
    await expectPoints(first, 'hits', [[T, 3]]);
  });

  it('count once what is larger than a topic takes, and export all but the row that can never fit', async () => {
    const config = await rig.config({ rollups: [hits({ by: ['id'], export: ['kafka'] })] }, { partitions: 2 });
    const { topic, export_topic } = config.kafka;
    await rig.kafka.createTopics([topic, export_topic], 2, { 'max.message.bytes': 8000 });
    const [a, b] = await rig.start(config, 2);
    const small = Array.from({ length: 600 }, () => randomBytes(100).toString('hex'));
    const ids = [...small, randomBytes(12_000).toString('base64')];
    const points = ids.map((id) => point(1, T, { id }));
    await Promise.all([a, b].map((collector) => push(collector, delta('hits', points))));
    await a.restart();
    await push(a, delta('hits', points));

    const threeEach = (list) => new Map(list.map((id) => [id, 3]));
    await eventually(async () => {
      const found = await readRollup(b, 'hits', { from: T, to: T });
      assert.deepEqual(new Map(found.map((one) => [one.labels.id, one.points[0][1]])), threeEach(ids));
    });
    await eventually(async () => {
      const rows = (await rig.kafka.read(export_topic)).map(({ value }) => JSON.parse(value));
      const totals = rows.filter(({ event }) => event === 'TOTAL');
      assert.deepEqual(new Map(totals.map(({ labels, values }) => [labels.id, values.sum])), threeEach(small));
    });
    await eventually(() => assert.match(a.process.output + b.process.output, /too large for topic/));
  });

  it('name a topic that is compacted or cannot be created, and a missing store', async () => {
    const compacted = await rig.config({ rollups });
    await rig.kafka.createTopics([compacted.kafka.topic], 1, { 'cleanup.policy': 'compact' });
    for (const [config, pattern] of [
      [compacted, /is compacted/],
      [await rig.config({}, { replication_factor: 3 }), /cannot create topic \S+ INVALID_REPLICATION_FACTOR/],
      [{ kafka: rig.kafka.section(), rollups }, /roll-ups are off: kafka needs a PostgreSQL store/],
    ]) {
      await logged((await rig.start(config))[0], pattern);
    }
  });
});

describe('a broker that wants TLS and a password', () => {
  const secure = (mechanism: string, password: string, tls = { ca_file: authority.ca_file }) => {
    const [username_file, password_file] = writeFiles({ username: KAFKA_USER.username, password: `${password}\n` });
    const sasl = { mechanism, username_file, password_file };
    return rig.config({ rollups }, { brokers: [rig.kafka.secureAddress], tls, sasl });
  };

  it.each(['PLAIN', 'SCRAM-SHA-512'])('is used with %s', async (mechanism) => {
    const [collector] = await rig.start(await secure(mechanism, KAFKA_USER.password));
    await add(collector, 1);
    await expectPoints(collector, 'hits', [[T, 1]]);
  });

  it('is not used with a wrong password or an unknown authority, and the log says which', async () => {
    const [refused] = await rig.start(await secure('PLAIN', 'a wrong password'));
    const [distrustful] = await rig.start(await secure('PLAIN', KAFKA_USER.password, {}));
    await logged(refused, /SASL_AUTHENTICATION_FAILED/);
    await logged(distrustful, /unable to verify the first certificate/);
    assert.ok(!refused.process.output.includes('a wrong password'));
  });
});
