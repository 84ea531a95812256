/** The whole product on one machine. Every step checks what it shows, and any failure ends the demo with an error. */
import assert from 'node:assert/strict';
import { parse } from 'yaml';
import { metricmeta } from '../../test/support/cli.ts';
import { eventually } from '../../test/support/eventually.ts';
import { ROOT, stopAllProcesses } from '../../test/support/process.ts';
import { dashboardQueries } from './dashboard.ts';
import { command, say, series, step } from './screen.ts';
import { startService } from './service.ts';
import { startStack } from './stack.ts';

const INFO = 'bk_collector_metric_metadata_info';
const MEANING = ['scope', 'unit', 'description'];

process.chdir(ROOT);
// Exiting, rather than being killed, is what stops the child processes and removes their files.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));

step('Starting an API server, the operator, two collectors, PostgreSQL and Prometheus');
const { cluster, postgres, collectors, prometheus, oncall, scaleToOne } = await startStack();
say(`Collectors: ${collectors.map((collector) => collector.url).join(', ')}\nPrometheus: ${prometheus.url}`);

async function kubectl(...args: string[]) {
  const quoted = args.map((arg) => (/[{"]/.test(arg) ? `'${arg}'` : arg));
  command(`kubectl ${quoted.join(' ')}`, await cluster.kubectl(args));
}

function run(args: string[], env = {}) {
  const { status, stdout, stderr } = metricmeta(args, { env: { ...process.env, ...env } });
  assert.equal(status, 0, stderr);
  return stdout;
}

/** Waits until the query gives `count` series, prints them, and returns them. */
async function show(query: string, count: number, labels: string[]) {
  const result = await eventually(async () => {
    const found = await prometheus.query(query);
    assert.equal(found.length, count, `${query} gave ${JSON.stringify(found)}`);
    return found;
  });
  series(query, result, labels);
  return result;
}

async function setBlocked(blocked: boolean) {
  await kubectl('-n', 'shop', 'patch', 'mmp/shop', '--type=merge', '-p', JSON.stringify({ spec: { blocked } }));
  await kubectl('-n', 'shop', 'wait', '--for=condition=Ready', 'mmp/shop');
}

const counters = (name: string) =>
  Promise.all(collectors.map((collector) => collector.metric(`bk_collector_metric_metadata_${name}_total`)));

step('A team makes a token and applies its policy');
const makeToken = ['token', '--secret', 'shop-token', '--namespace', 'shop'];
const secret = run(makeToken);
const { token } = parse(secret).stringData;
command(
  `metricmeta ${makeToken.join(' ')} | kubectl create -f -`,
  await cluster.kubectl(['create', '-f', '-'], secret),
);
await kubectl('apply', '-f', 'examples/policies');
await kubectl('wait', '--for=condition=Ready', 'mmp', '--all', '-A');
await kubectl('get', 'mmp', '-A');

step('Two services push queue.wait, one in seconds and one in milliseconds');
// Each keeps to one collector, since this Prometheus has no out-of-order window.
const [cart, mail] = ['cart', 'mail'].map((name, index) => startService(name, collectors[index].url, token));
cart.gauge('queue.wait', 2, { unit: 's', description: 'Time in queue' });
mail.gauge('queue.wait', 900, { unit: 'ms', description: 'Spool delay' });
const samples = await show('queue_wait', 2, ['dataid', 'service_name']);
assert.deepEqual(Object.fromEntries(samples.map(({ metric, value }) => [metric.service_name, value[1]])), {
  cart: '2',
  mail: '900',
});
const entries = await show(`${INFO}{metric="queue_wait"}`, 2, MEANING);
assert.deepEqual(Object.fromEntries(entries.map(({ metric }) => [metric.scope, metric.unit])), {
  'cart-app': 's',
  'mail-app': 'ms',
});

step("Blocking the DataID: a new metric's samples flow, but its metadata is refused");
await setBlocked(true);
cart.gauge('cart.items', 7, { unit: '{item}', description: 'Items in open carts' });
await show('cart_items', 1, ['dataid', 'service_name']);
await show('sum by (reason) (bk_collector_metric_metadata_dropped_total{reason="blacklist"}) > 0', 1, ['reason']);
await show(`${INFO}{metric="cart_items"}`, 0, MEANING);

step('Unblocking it: the metadata follows');
await setBlocked(false);
await show(`${INFO}{metric="cart_items"}`, 1, MEANING);

step('A Clean: every collector forgets what it has published, and publishes it again');
const [cleansBefore, exportsBefore] = [await counters('cleans'), await counters('export_entries')];
await kubectl('-n', 'shop', 'annotate', 'mmp/shop', 'metricmeta.dev/clean=r1');
await kubectl('-n', 'shop', 'wait', '--for=jsonpath={.status.lastHandledClean}=r1', 'mmp/shop');
for (const index of collectors.keys()) {
  const exports = await eventually(async () => {
    const now = (await counters('export_entries'))[index];
    assert.ok(now > exportsBefore[index], `collector ${index} has published nothing since the Clean`);
    return now;
  });
  const cleans = (await counters('cleans'))[index];
  assert.equal(cleans, cleansBefore[index] + 1);
  say(
    `Collector ${index}: cleans ${cleansBefore[index]} -> ${cleans}, entries published ${exportsBefore[index]} -> ${exports}`,
  );
}

step("The chart's Grafana dashboard");
const queries = dashboardQueries();
assert.notEqual(queries.length, 0);
for (const query of queries) {
  await eventually(async () => {
    const values = (await prometheus.query(query)).map(({ value }) => Number(value[1]));
    assert.ok(values.some(Number.isFinite), `no data for ${query}`);
  });
}
say(`All ${queries.length} queries return data.`);

step('The catalog sees that the two services disagree');
await kubectl('-n', 'shop', 'wait', '--for=jsonpath={.status.conflicts}=1', '--timeout=90s', 'mmp/shop');
await kubectl('-n', 'shop', 'get', 'mmp', '-o', 'wide');
const conflicts = run(['catalog', 'conflicts', '--url', collectors[0].url], { METRICMETA_TOKEN: token });
command('metricmeta catalog conflicts', conflicts);
assert.match(conflicts, /queue_wait[^]*cart[^]*mail/);

step('The team adds roll-up rules. Two collectors would each see a part, so without Kafka they need to be one');
await kubectl('apply', '-f', 'examples/rollups');
await kubectl('-n', 'shop', 'wait', '--for=condition=Stalled', 'mrr', '--all');
await mail.stop();
await scaleToOne();
say('Scaled to one collector.');
await kubectl('-n', 'shop', 'wait', '--for=condition=Ready', 'mrr', '--all');
await kubectl('-n', 'shop', 'get', 'mrr');

step('Half an hour of spans from cart, of which the last five minutes are slow: a roll-up, and an alarm');
for (let minutesAgo = 0; minutesAgo < 30; minutesAgo++) {
  cart.served('GET /cart', Date.now() - minutesAgo * 60_000, minutesAgo <= 5 ? 900 : 100 + (minutesAgo % 4) * 50);
}
await eventually(() => assert.deepEqual(oncall.told(), ['firing cart']));
for (const [line, expected] of [
  ['rollup latency --value p99', /service_name=cart +p99 +ms +900 +100 +900/],
  ['rollup alarms', /SlowRequests .* 1 firing/],
]) {
  const output = run([...line.split(' '), '--url', collectors[0].url], { METRICMETA_TOKEN: token });
  command(`metricmeta ${line}`, output);
  assert.match(output, expected);
}
say(`The on-call webhook was told: ${oncall.alerts[0].annotations.summary}`);

assert.ok((await fetch(collectors[0].url)).ok);
say(`\nThe web page: ${collectors[0].url}/`);

if (process.env.KEEP) {
  say(
    `Its token:    ${token}\nThe cluster:  export KUBECONFIG=${cluster.kubeconfig}\nAll of it runs until you press Ctrl-C.`,
  );
} else {
  say('To keep it all running and look around: make demo KEEP=1');
  await cart.stop();
  await postgres.remove();
  await stopAllProcesses();
}
