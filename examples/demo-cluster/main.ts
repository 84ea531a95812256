/** Three collectors on Kafka and PostgreSQL. Every step checks what it shows, and any failure ends the demo with an error. */
import assert from 'node:assert/strict';
import { metricmeta } from '../../test/support/cli.ts';
import { Collector, tokenOf } from '../../test/support/collector.ts';
import { eventually } from '../../test/support/eventually.ts';
import { Kafka } from '../../test/support/kafka.ts';
import { point, pushMetrics } from '../../test/support/otlp.ts';
import { Postgres } from '../../test/support/postgres.ts';
import { stopAllProcesses } from '../../test/support/process.ts';
import { delta, MINUTE, readRollup, rule } from '../../test/support/rollups.ts';
import { command, say, step } from '../demo/screen.ts';

const SERVICES = ['cart', 'mail', 'search', 'stock', 'billing', 'login'];
const timeMs = Date.now() - MINUTE;

// Exiting, rather than being killed, is what stops the child processes and removes their files.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));

step('Starting Kafka, PostgreSQL and three collectors');
const [kafka, postgres] = await Promise.all([Kafka.start(), Postgres.start()]);
const config = {
  kafka: { brokers: [kafka.address] },
  store: { url: postgres.url() },
  stream: { persist_interval: '1s' },
  rollups: [rule('orders', { match: { name: 'orders' }, by: ['service_name'] })],
};
const [a, b, c] = await Promise.all([1, 2, 3].map(() => Collector.start(config)));
const names = new Map([
  [a, 'A'],
  [b, 'B'],
  [c, 'C'],
]);
await kafka.members('metricmeta-shuffle', 3);
for (const [collector, name] of names) say(`Collector ${name}: ${collector.url}`);

let total = 0;

async function order(collector: Collector, count: number) {
  for (const service of SERVICES) {
    const answer = await pushMetrics(collector, [delta('orders', [point(count, timeMs)])], { service });
    assert.equal(answer.status, 200);
  }
  total += count;
  say(`Each service reports ${count} more orders to ${names.get(collector)}, which accepts them.`);
}

async function expectTotal(collector: Collector) {
  await eventually(async () => {
    const sums = (await readRollup(collector, 'orders')).map(({ points }) => points[0][1]);
    assert.deepEqual(sums, Array(SERVICES.length).fill(total));
  }, 90_000);
  say(`${names.get(collector)} answers ${total} for every service.`);
}

step('Any collector takes any request, and any answers a read');
await order(a, 2);
await order(b, 3);
await order(c, 4);
for (const collector of names.keys()) await expectTotal(collector);

step('C is killed. The others take over its partitions once its session has ended');
await c.stop('SIGKILL');
await order(a, 1);
await expectTotal(b);
await c.restart();

step('Kafka goes down. Input waits in the spools, and is counted once when it is back');
await kafka.stop();
await order(b, 10);
await order(c, 20);
await kafka.resume();
await expectTotal(a);

step('PostgreSQL goes down. Input waits in Kafka');
await postgres.stop();
await order(a, 60);
await postgres.resume();
await expectTotal(c);

const env = { ...process.env, METRICMETA_TOKEN: tokenOf(1001) };
const { status, stdout, stderr } = metricmeta(['rollup', 'orders', '--url', a.url], { env });
assert.equal(status, 0, stderr);
command('metricmeta rollup orders', stdout);

if (process.env.KEEP) {
  say(`The web page: ${a.url}/\nIts token:    ${tokenOf(1001)}\nAll of it runs until you press Ctrl-C.`);
} else {
  say('To keep it all running and look around: make demo-cluster KEEP=1');
  await postgres.remove();
  await stopAllProcesses();
}
