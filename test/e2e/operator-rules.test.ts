import { join } from 'node:path';
import { afterEach, beforeAll, expect, it } from 'vitest';
import { API_VERSION } from '../../contract/policy-kind.ts';
import { metricmeta } from '../support/cli.ts';
import { assertStatusInvariants, conditionOf, Installation, rulePath } from '../support/cluster-operator.ts';
import { Cluster } from '../support/cluster.ts';
import { tokenOf } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { counter, gauge, point, pushMetrics } from '../support/otlp.ts';
import { CollectorPod } from '../support/pods.ts';
import { ROOT } from '../support/process.ts';
import { delta, expectPoints, QUICK, YESTERDAY } from '../support/rollups.ts';

const EXAMPLE = join(ROOT, 'examples/rollups/shop.yaml');
const OWN_CONFIG = { tenants: [], stream: QUICK };
let cluster: Cluster;
let site: Installation;
let pod: CollectorPod;

beforeAll(async () => {
  cluster = await Cluster.start();
  await cluster.installCrds();
  site = await Installation.create(cluster, 'ops', ['shop', 'mail']);
  pod = await (await new CollectorPod(cluster, 'ops', 'one').start(OWN_CONFIG)).announce();
  await site.startOperator(['--no-leader-elect']);
  await site.createPolicy('shop', 'shop', { dataID: 1001, token: tokenOf(1001) });
});

afterEach(() =>
  eventually(async () => {
    for (const team of site.teams) (await cluster.api('GET', rulePath(team))).items.forEach(assertStatusInvariants);
  }),
);

const manifest = (namespace: string, name: string, spec: object) => ({
  apiVersion: API_VERSION,
  kind: 'MetricRollupRule',
  metadata: { namespace, name },
  spec: { dataID: 1001, ...spec },
});
const create = (namespace: string, name: string, spec: object) =>
  cluster.api('POST', rulePath(namespace), manifest(namespace, name, spec));
const edit = (name: string, spec: object) => cluster.api('PATCH', rulePath('shop', name), { spec });
const settles = (name: string, reason?: string, namespace = 'shop') => site.settles(namespace, name, reason, rulePath);
const statusOfRead = async (name: string) => (await pod.collector.fetch(`/api/v1/rollups/${name}`)).status;

it('runs a rule once it is Ready, keeps it through a bad edit, and removes it with its resource', async () => {
  await create('shop', 'hits', { match: { name: 'hits' }, by: ['service_name'] });
  await cluster.kubectl(['-n', 'shop', 'wait', '--for=condition=Ready', 'mrr/hits']);
  await pushMetrics(pod.collector, [delta('hits', [point(3, YESTERDAY + 1)])]);
  await expectPoints(pod.collector, 'hits', [[YESTERDAY, 3]]);
  expect(await cluster.kubectl(['-n', 'shop', 'get', 'mrr'])).toMatch(
    /hits +1001 +metrics +auto +True +Every collector/,
  );
  expect(await site.events('shop')).toContainEqual(
    expect.objectContaining({ reason: 'Applied', regarding: expect.objectContaining({ kind: 'MetricRollupRule' }) }),
  );

  await edit('hits', { function: 'percent' });
  expect(conditionOf(await settles('hits', 'InvalidSpec'), 'Stalled').message).toContain('spec.numerator: is required');
  await pushMetrics(pod.collector, [delta('hits', [point(4, YESTERDAY + 2)])]);
  await expectPoints(pod.collector, 'hits', [[YESTERDAY, 7]]);

  await cluster.api('DELETE', rulePath('shop', 'hits'));
  await eventually(async () => expect(await statusOfRead('hits')).toBe(404));
});

it("stalls a rule on another namespace's DataID", async () => {
  await create('mail', 'spy', { dropRaw: true });
  expect(conditionOf(await settles('spy', 'DataIDConflict', 'mail'), 'Stalled')).toBeDefined();
  expect(await statusOfRead('spy')).toBe(404);
});

it('shows overflow as Throttled, and names what is skipped', async () => {
  await create('shop', 'narrow', { match: { name: 'load*' }, by: ['pod'], maxSeries: 2 });
  await settles('narrow');
  const points = ['a', 'b', 'c'].map((name) => point(1, Date.now(), { pod: name }));
  await pushMetrics(pod.collector, [gauge('load', points), counter('load_untyped', 1, { temporality: 0 })]);
  await eventually(async () => {
    const rule = await settles('narrow');
    expect([conditionOf(rule, 'Throttled')?.reason, rule.status.skipped]).toEqual([
      'SeriesLimitReached',
      ['rule_series', 'unknown_semantics'],
    ]);
  });
});

it('stalls the example until the administrator has its destination, and wherever roll-ups are off', async () => {
  expect(metricmeta(['check', EXAMPLE]).stdout).toContain('ok (2 resources)');
  await cluster.kubectl(['apply', '-f', EXAMPLE]);
  await settles('queues');
  await settles('latency', 'UnknownDestination');
  const alarms = { destinations: [{ name: 'oncall', type: 'webhook', url: `${pod.collector.url}/unused` }] };
  await pod.collector.reconfigure({ ...OWN_CONFIG, alarms });
  await settles('latency');
  await pod.collector.reconfigure({ ...OWN_CONFIG, alarms, store: { replicas: 2 } });
  await settles('queues', 'RuleOff');
});

it.each([
  [{ function: 'median' }, 'spec.function'],
  [{ match: { labels: { code: 500 } } }, 'spec.match.labels.code'],
  [{ alarms: [{ name: 'a', above: 1, url: 'http://host' }] }, 'url'],
  [{ alarms: [{ name: 'a', above: 1, window: '5m' }] }, 'window'],
  [{ drop_raw: true }, 'drop_raw'],
])('refuses %j in `metricmeta check` as the API server does', async (spec, field) => {
  const input = JSON.stringify(manifest('shop', 'bad', spec));
  await expect(cluster.kubectl(['apply', '-f', '-'], input)).rejects.toThrow(field);
  expect(metricmeta(['check', '-'], { input })).toMatchObject({ status: 1, stderr: expect.stringContaining(field) });
});

it('checks rules against each other and against their policy, with no cluster', () => {
  const rules = [
    manifest('mail', 'spy', {}),
    manifest('shop', 'other', { name: 'latency' }),
    manifest('shop', 'p', { function: 'percent' }),
  ];
  const input = rules.map((rule) => JSON.stringify(rule)).join('\n---\n');
  const { stderr } = metricmeta(['check', join(ROOT, 'examples/policies/shop.yaml'), EXAMPLE, '-'], { input });
  expect(stderr.trim().split('\n')).toEqual([
    expect.stringMatching(/^stdin:1: .*is in namespace shop/),
    expect.stringMatching(/^stdin:3: .*has this DataID and name too/),
    expect.stringMatching(/^stdin:5: spec.numerator: is required for function percent/),
  ]);
});
