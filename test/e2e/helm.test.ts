/** One release through its life, in order, under steady load. After each step, every acknowledged sample has arrived. */
import { execFile } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, afterEach, beforeAll, expect, it, vi } from 'vitest';
import { parse, stringify } from 'yaml';
import { CHART, prometheusOperatorCrds, valuesArgs } from '../support/chart.ts';
import { assertStatusInvariants, conditionOf, policyManifest, policyPath } from '../support/cluster-operator.ts';
import { Cluster } from '../support/cluster.ts';
import { sumOfMetric } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { Kubelet } from '../support/kubelet.ts';
import { tool } from '../support/process.ts';
import { scratchDir } from '../support/scratch.ts';
import { Sink } from '../support/sink.ts';
import { SteadyLoad } from '../support/steady-load.ts';

vi.setConfig({ testTimeout: 180_000, hookTimeout: 300_000 });
const SLOW_MS = 120_000;

let cluster, kubelet, sink, load, values;

const helm = (...args) => cluster.helm([...args, '--namespace=metrics']);
const kubectl = (...args) => cluster.kubectl([...args, '--namespace=metrics']);
const metricsOf = async (pod) => (await fetch(`${pod.url(pod.container.ports.at(-1).name)}/metrics`)).text();
const running = () => [...kubelet.pods.values()].filter((pod) => pod.process?.alive);

function createPolicy(name, spec, namespace = 'shop') {
  return cluster.api('POST', policyPath(namespace), policyManifest(namespace, name, spec));
}

function expectCondition(name, wanted, namespace = 'shop') {
  return eventually(async () => {
    const policy = await cluster.api('GET', policyPath(namespace, name));
    assertStatusInvariants(policy);
    expect(conditionOf(policy, wanted.type)).toMatchObject({ status: 'True', ...wanted });
  }, SLOW_MS);
}

let changes = 0;

/** Proves that the operator works from end to end: a change becomes Ready on every collector. */
async function expectChangeToApply() {
  await cluster.api('PATCH', policyPath('shop', 'example'), { spec: { blockedMetrics: [`change_${++changes}`] } });
  await expectCondition('example', { type: 'Ready' });
}

function leader() {
  return eventually(async () => {
    const pods = kubelet.endpoints('operator');
    const pages = await Promise.all(pods.map(metricsOf));
    const leaders = pods.filter((_, index) => sumOfMetric(pages[index], 'metricmeta_operator_leader') === 1);
    expect(leaders.length).toBe(1);
    return leaders[0];
  }, SLOW_MS);
}

/** The chart as an earlier release might have had it: another version, and a CRD with no `suspend`. */
function earlierChart() {
  const chart = scratchDir('chart');
  cpSync(CHART, chart, { recursive: true });
  function edit(file, change) {
    const content = parse(readFileSync(join(chart, file), 'utf8'));
    change(content);
    writeFileSync(join(chart, file), stringify(content, { version: '1.1' }));
  }
  edit('Chart.yaml', (content) => Object.assign(content, { version: '0.0.1', appVersion: '0.0.1' }));
  edit('files/crds/metricmetadatapolicies.yaml', (crd) => {
    const { spec } = crd.spec.versions[0].schema.openAPIV3Schema.properties;
    delete spec.properties.suspend;
    delete spec['x-kubernetes-validations'];
  });
  return chart;
}

beforeAll(async () => {
  const crds = prometheusOperatorCrds();
  [cluster, sink] = await Promise.all([Cluster.start({ controllers: true }), Sink.start()]);
  await cluster.kubectl(['create', ...crds.map((file) => `--filename=${file}`)]);
  await eventually(() => cluster.kubectl(['wait', '--for=condition=Established', 'crd', '--all']));
  await cluster.createNamespace('metrics');
  await cluster.createNamespace('shop');
  kubelet = new Kubelet(cluster, 'metrics');
  // Whatever reaches a running collector, the operator has pushed.
  kubelet.refreshesVolumes = false;
  await kubelet.start();
  await cluster.kubectl(['label', 'namespace/metrics', 'pod-security.kubernetes.io/enforce=restricted']);

  values = {
    collector: { replicas: 2, config: { remote_write: [sink.backend()] } },
    operator: { replicas: 2, watchNamespaces: ['shop'] },
  };
  const notes = await helm('install', 'metricmeta', earlierChart(), '--wait', '--timeout=3m', ...valuesArgs(values));

  const commands = /^kubectl [^]*^kubectl .* wait .*/m.exec(notes)[0];
  const PATH = dirname(tool('kubectl')) + delimiter + process.env.PATH;
  await promisify(execFile)('bash', ['-ec', commands], {
    env: { PATH, HOME: cluster.dir, KUBECONFIG: cluster.kubeconfig },
  });
  const { data } = await cluster.api('GET', '/api/v1/namespaces/shop/secrets/example-token');
  load = new SteadyLoad(() => kubelet.endpoints('collector').map((pod) => pod.url('http')), atob(data.token));
});

afterEach(async ({ task }) => {
  if (task.result?.state === 'fail') {
    for (const pod of running()) console.error(pod.name, pod.process.output.slice(-3000));
  }
  if (running().length > 0) await load.advance();
  await load.expectAllIn(sink);
});

afterAll(async () => {
  await load?.stop();
  await kubelet?.stop();
});

it('starts under restricted Pod Security with no restart and no forbidden request', async () => {
  expect(running().map((pod) => pod.starts)).toEqual([1, 1, 1, 1]);
  await expectChangeToApply();
  for (const pod of kubelet.endpoints('operator')) {
    expect(sumOfMetric(await metricsOf(pod), 'metricmeta_operator_api_requests_total', { code: 403 })).toBe(0);
  }
});

it('gives its ServiceAccounts no more than they need', async () => {
  async function may(account, verb, resource, namespace, name?) {
    const user = `system:serviceaccount:metrics:metricmeta-${account}`;
    const group = resource.startsWith('metric') ? 'metricmeta.dev' : '';
    const spec = { user, resourceAttributes: { verb, group, resource, namespace, name } };
    return (await cluster.api('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec })).status.allowed;
  }
  expect(await may('operator', 'get', 'secrets', 'shop')).toBe(true);
  const denied = [
    may('operator', 'list', 'secrets', 'shop'),
    may('operator', 'get', 'secrets', 'default'),
    may('operator', 'update', 'configmaps', 'metrics', 'metricmeta-collector'),
    may('operator', 'patch', 'metricmetadatapolicies', 'shop'),
    may('collector', 'get', 'configmaps', 'metrics'),
  ];
  expect(await Promise.all(denied)).not.toContain(true);
});

it("has monitors that pass prometheus-operator's schema and select named ports", async () => {
  // Helm applies on the server, which refuses a field that a schema lacks.
  const { items } = JSON.parse(await kubectl('get', 'servicemonitors,prometheusrules', '--output=json'));
  expect(items.map(({ metadata }) => metadata.labels.release)).toEqual(Array(3).fill('kube-prometheus-stack'));
  for (const { spec } of items.filter(({ kind }) => kind === 'ServiceMonitor')) {
    const selector = Object.entries(spec.selector.matchLabels).map((pair) => pair.join('='));
    const ports = await kubectl('get', 'services', `--selector=${selector.join()}`, '-o=jsonpath={..ports[*].name}');
    expect(spec.endpoints).toMatchObject([{ port: ports, honorLabels: true }]);
  }
});

it('exposes every metric that the alerts and the dashboard ask for', async () => {
  const queries = ['alerts.yaml', 'dashboard.json'].map((file) => readFileSync(join(CHART, 'files', file), 'utf8'));
  // This release has no Kafka; kafka.test.ts checks those metrics.
  const names = new Set(queries.join().match(/(?<![\w:])(metricmeta(?!_kafka_)|bk_collector|process)_\w+/g));
  const pages = (await Promise.all(running().map(metricsOf))).join('\n');
  expect([...names].filter((name) => !pages.includes(`# TYPE ${name.replace(/_bucket$/, '')} `))).toEqual([]);
});

it('goes on when the leader is killed', async () => {
  const killed = await leader();
  killed.mayStart = false;
  await killed.process.stop('SIGKILL');
  await expectChangeToApply();
  expect((await leader()).name).not.toBe(killed.name);
  killed.mayStart = true;
});

it('goes on when the API server restarts', async () => {
  await cluster.stopApiServer();
  await load.advance();
  await cluster.startApiServer();
  await eventually(() => cluster.api('GET', policyPath('shop')));
  await expectChangeToApply();
});

it('stalls a broken policy alone', async () => {
  await createPolicy('broken', { dataID: 2, tokenSecretRefs: [{ name: 'absent' }] });
  await createPolicy('thief', { dataID: 1 }, 'metrics');
  await expectCondition('broken', { type: 'Stalled', reason: 'SecretNotFound' });
  await expectCondition('thief', { type: 'Stalled', reason: 'DataIDConflict' }, 'metrics');
  await expectChangeToApply();
});

it('stalls only the policies that would outgrow the ConfigMap', async () => {
  const globs = Array.from({ length: 256 }, (_, index) => String(index).padEnd(256, 'x'));
  const spec = { dropMetrics: globs, blockedMetrics: globs, resourceLabels: { include: globs, exclude: globs } };
  for (let dataID = 10; dataID < 15; dataID++) await createPolicy(`large-${dataID}`, { ...spec, dataID }, 'metrics');
  await expectCondition('large-14', { type: 'Stalled', reason: 'ShareExceeded' }, 'metrics');
  await expectChangeToApply();
  await kubectl('delete', 'metricmetadatapolicies', '--all');
});

it('rolls the collectors, each draining its backlog before it goes', async () => {
  const old = kubelet.endpoints('collector');
  await sink.down();
  await load.advance();
  await kubectl('rollout', 'restart', 'statefulset/metricmeta-collector');
  await eventually(() => expect(old.some((pod) => pod.process.output.includes('stopping'))).toBe(true), SLOW_MS);
  await sink.up();
  for (const { process } of old) {
    expect(await process.exited, process.output).toBe(0);
    expect(process.output).not.toContain('drain_timeout passed');
  }
  await eventually(() => expect(kubelet.endpoints('collector').length).toBe(2), SLOW_MS);
  await expectChangeToApply();
});

it('keeps on its volume what a scaled-down collector could not drain', async () => {
  const leaving = kubelet.endpoints('collector').find(({ name }) => name.endsWith('-1'));
  await sink.down();
  await load.advance();
  await kubectl('scale', 'statefulset/metricmeta-collector', '--replicas=1');
  await eventually(async () => {
    expect(sumOfMetric(await metricsOf(leaving), 'metricmeta_drain_remaining_seconds')).toBeLessThan(60);
  });
  await leaving.process.stop('SIGKILL');

  await sink.up();
  await load.advance();
  const soFar = [...load.acknowledged];
  await eventually(() => expect(load.missingFrom(sink, soFar.slice(-1))).toEqual([]));
  expect(load.missingFrom(sink, soFar)).not.toEqual([]);
  await kubectl('scale', 'statefulset/metricmeta-collector', '--replicas=2');
  await eventually(() => expect(kubelet.endpoints('collector').length).toBe(2), SLOW_MS);
});

it('upgrades the Pods and the CRD, and keeps the admin token', async () => {
  const adminToken = () => kubectl('get', 'secret/metricmeta-admin-token', '--output=jsonpath={.data.token}');
  const before = await adminToken();
  const everywhere = valuesArgs({ operator: { watchAllNamespaces: true } });
  await helm('upgrade', 'metricmeta', CHART, '--wait', '--timeout=2m', '--reset-then-reuse-values', ...everywhere);
  await eventually(() => {
    expect(running().map((pod) => pod.container.image.endsWith(':0.0.1'))).toEqual(Array(4).fill(false));
  }, SLOW_MS);

  expect((await createPolicy('paused', { dataID: 3, suspend: true }, 'default')).spec.suspend).toBe(true);
  await expectCondition('paused', { type: 'Ready' }, 'default');
  expect(await adminToken()).toBe(before);
});

it('C35 keeps policies when it is uninstalled, and lets their namespace be deleted afterwards', async () => {
  await helm('uninstall', 'metricmeta');
  await eventually(() => expect(running().length).toBe(0), SLOW_MS);
  expect((await cluster.api('GET', policyPath('shop'))).items).toHaveLength(2);
  await cluster.kubectl(['delete', 'namespace', 'shop', '--timeout=2m']);
});
