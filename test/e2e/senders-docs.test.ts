import { beforeAll, expect, it } from 'vitest';
import { startPipeline } from '../support/pipeline.ts';
import { startPrometheus } from '../support/prometheus.ts';
import { remoteWrite } from '../support/senders.ts';
import { codeBlocks, runSender, snippet } from '../support/snippets.ts';

let collector;
let viewOf;

beforeAll(async () => ({ collector, viewOf } = await startPipeline()));

const EXAMPLES = [
  [
    'otlp-js',
    'orders_placed{instance="127.0.0.1",scope_name="app",service_name="cart"} 3',
    { __name: 'orders.placed' },
  ],
  ['otlp-curl', 'queue_wait{instance="127.0.0.1"} 2', { __unit: 's' }],
  [
    'pushgateway-curl',
    'backup_bytes{database="orders",job="backup",service_name="billing"} 7340032',
    { __type: 'gauge' },
  ],
  ['pushgateway-js', 'import_rows{job="import"} 1200', { __description: 'Rows in the last import' }],
  ['trpc-curl', 'order_created{env="prod",job="shop"} 5', { __name: 'order.created', __type: 'counter' }],
];

it.each(EXAMPLES)('the example %s works as written', async (name, line, entry) => {
  const view = viewOf();
  const code = snippet(name, collector);
  const script = name.endsWith('-js') ? `"${process.execPath}" --input-type=module -e "$CODE"` : code;
  await runSender('sh', ['-ec', snippet('otlp-environment', collector) + script], {
    dataid: view.dataid,
    env: { CODE: code },
  });
  expect(await view.lines(1)).toEqual([line]);
  await view.hasEntries({ [line.split('{')[0]]: entry });
});

it('no example is left untried', () => {
  const triedElsewhere = ['otlp-environment', 'prometheus', 'pushgateway-python', 'vmagent'];
  const names = codeBlocks('senders.md').map(({ name }) => name);
  expect(new Set(names)).toEqual(new Set([...EXAMPLES.map(([name]) => name), ...triedElsewhere]));
});

it('the alerts for a nightly job fire when it is late, and not before', async () => {
  const prometheus = await startPrometheus();
  const nowMs = Date.now();
  const labels = { __name__: 'backup_last_success_timestamp_seconds', job: 'backup' };
  const direct = { fetch: (path, init) => fetch(prometheus.url + path, init) };
  await remoteWrite(direct, 1, [{ labels, samples: [{ value: nowMs / 1000, timestamp: nowMs }] }]);

  const alerts = codeBlocks('migrating.md').map(({ code }) => code);
  const firingAfter = (hours: number) =>
    Promise.all(alerts.map(async (alert) => (await prometheus.query(alert, nowMs + hours * 3_600_000)).length > 0));
  expect(await firingAfter(25)).toEqual([false, false]);
  expect(await firingAfter(27)).toEqual([true, true]);
  expect(await firingAfter(49)).toEqual([false, true]);
});
