import { readFileSync } from 'node:fs';
import { afterEach, beforeAll, describe, expect, it } from 'vitest';
import { conditionOf, Installation, policyManifest, type Operator } from '../support/cluster-operator.ts';
import { Proxy } from '../support/cluster-proxy.ts';
import { Cluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { CollectorPod } from '../support/pods.ts';

let cluster: Cluster;
let site: Installation;
let operator: Operator;
let kubeconfig: string;
let pods: CollectorPod[];
/** Before the API server, and before the second collector's admin port. */
let api: Proxy;
let admin: Proxy;

beforeAll(async () => {
  cluster = await Cluster.start();
  await cluster.installCrds();
  site = await Installation.create(cluster, 'ops', ['shop', 'mail']);
  pods = await Promise.all(['one', 'two'].map((name) => new CollectorPod(cluster, 'ops', name).start()));
  api = await Proxy.start(cluster.url, readFileSync(cluster.caFile, 'utf8'));
  admin = await Proxy.start(pods[1].collector.adminUrl);
  await Promise.all([pods[0].announce(), pods[1].announce(admin.address)]);
  kubeconfig = await cluster.kubeconfigOf('ops', 'operator', api.address);
  await restartOperator();
  await admit('shop', 'steady', { dataID: 1 });
});

afterEach(async () => {
  api.intercept = admin.intercept = () => false;
  await site.settles('shop', 'steady');
  await site.assertSound();
  expect(await pods[0].send('secret-steady')).toBe(200);
});

/** `meanwhile` happens while no operator runs. */
async function restartOperator(meanwhile?: () => unknown) {
  await operator?.process.stop('SIGTERM');
  await meanwhile?.();
  operator = await site.startOperator([], { kubeconfig });
}

async function admit(namespace: string, name: string, spec: object) {
  await site.createPolicy(namespace, name, { token: `secret-${name}`, ...spec });
  return site.settles(namespace, name);
}

const failing = (url: RegExp, status: number) => (request, response) =>
  url.test(request.url) && response.writeHead(status).end();
const deleteConfigMap = (name: string) => cluster.api('DELETE', `/api/v1/namespaces/ops/configmaps/${name}`);

describe('collectors', () => {
  it('C33: must all enforce a generation before it is Ready, however it reaches them', async () => {
    await admit('shop', 'slow', { dataID: 2 });
    await pods[1].refreshMount();
    admin.intercept = failing(/policy/, 503);
    await site.editPolicy('shop', 'slow', { suspend: true }, { 'metricmeta.dev/clean': 'r1' });
    const waiting = await site.settles('shop', 'slow', 'AwaitingCollectors');
    expect(conditionOf(waiting, 'Reconciling').message).toContain('two (answers 503');
    expect([waiting.status.collectors, waiting.status.lastHandledClean]).toEqual(['1/2', undefined]);
    expect([await pods[0].send('secret-slow'), await pods[1].send('secret-slow')]).toEqual([403, 200]);
    expect(conditionOf(await site.policy('shop', 'steady'), 'Ready').status).toBe('True');

    await pods[1].refreshMount();
    await site.settles('shop', 'slow');
    expect(await pods[1].send('secret-slow')).toBe(403);
  });

  it('are brought up to date when they restart from an old copy', async () => {
    await admit('shop', 'newer', { dataID: 3 });
    await pods[1].collector.restart();
    await pods[1].answers('secret-newer', 200);
  });

  it('C37: clean once for each request, through repeated applies and a restart', async () => {
    const apply = (request: string) =>
      cluster.apply(policyManifest('shop', 'gitops', { dataID: 4 }, { 'metricmeta.dev/clean': request }));
    const handled = (request: string) =>
      cluster.kubectl(['-n', 'shop', 'wait', `--for=jsonpath={.status.lastHandledClean}=${request}`, 'mmp/gitops']);
    await apply('r1');
    await handled('r1');
    for (let round = 0; round < 2; round++) await apply('r1');
    await restartOperator(() => apply('r1'));
    await apply('r1');
    await admit('shop', 'after-restart', { dataID: 5 });
    await apply('r2');
    await handled('r2');

    const { metadata } = await site.policy('shop', 'gitops');
    const calls = admin.requests.filter(({ url }) => url === '/admin/clean').map(({ body }) => JSON.parse(body));
    expect(calls.filter(({ dataid }) => dataid === 4).map(({ token }) => token)).toEqual([
      `${metadata.uid}/r1`,
      `${metadata.uid}/r2`,
    ]);
    expect(metadata).toMatchObject({ generation: 1, annotations: { 'metricmeta.dev/clean': 'r2' } });
  });

  it('get the Clean that a change needs, though the operator restarts before it', async () => {
    await admit('shop', 'owed', { dataID: 6, blocked: true });
    const cleans = () =>
      Promise.all(pods.map((pod) => pod.collector.metric('bk_collector_metric_metadata_cleans_total')));
    const [one, two] = await cleans();
    admin.intercept = failing(/clean/, 500);
    await site.editPolicy('shop', 'owed', { blocked: false });
    await site.settles('shop', 'owed', 'Cleaning');
    await eventually(async () => expect(await cleans()).toEqual([one + 1, two]));
    await restartOperator(() => (admin.intercept = () => false));
    await site.settles('shop', 'owed');
    expect(await cleans()).toEqual([one + 1, two + 1]);
  });
});

describe('the API server', () => {
  it('C36: expires a watch, and what was missed takes effect', async () => {
    const watches = /namespaces\/shop\/metricmetadatapolicies\?.*watch=true/;
    await admit('shop', 'missed', { dataID: 10 });
    api.muted = true;
    await site.deletePolicy('shop', 'missed');
    await site.createPolicy('shop', 'added', { dataID: 11, token: 'secret-added' });

    const expired = '{"type":"ERROR","object":{"kind":"Status","code":410}}\n';
    const attemptsAtMs = [];
    api.intercept = (request, response) =>
      watches.test(request.url) && attemptsAtMs.push(performance.now()) && response.end(expired);
    api.open(watches)[0].response.write(expired);
    await Promise.all([pods[0].answers('secret-missed', 401), pods[0].answers('secret-added', 200)]);
    api.muted = false;
    await eventually(() => expect(attemptsAtMs.length).toBeGreaterThanOrEqual(4));
    expect(attemptsAtMs[3] - attemptsAtMs[0]).toBeGreaterThan(500);

    api.intercept = () => false;
    await admit('shop', 'watched-again', { dataID: 12 });
    await eventually(() => expect(api.open(watches)).toHaveLength(1));
  });

  it('fails to give Secrets to a new operator, which revokes only what it knows to be gone', async () => {
    await admit('shop', 'gone', { dataID: 13 });
    // A 404 without the API server's own reason is a proxy's, and says nothing about the Secret.
    await restartOperator(() => (api.intercept = failing(/secrets/, 404)) && site.deletePolicy('shop', 'gone'));
    await site.settles('shop', 'steady', 'SecretUnreadable');
    await pods[0].answers('secret-gone', 401);
    expect(await pods[0].send('secret-steady')).toBe(200);
  });

  it('fails to list policies for a new operator, which takes none of them for deleted', async () => {
    const before = await site.configMap();
    await restartOperator(() => (api.intercept = failing(/metricmetadatapolicies/, 500)));
    await eventually(async () =>
      expect(await operator.metric('metricmeta_operator_errors_total', { task: 'watch' })).toBeGreaterThan(9),
    );
    expect((await operator.fetch('/-/ready')).status).toBe(503);
    expect(await site.configMap()).toEqual(before);

    api.intercept = failing(/shop\/metricmetadatapolicies/, 403);
    await admit('mail', 'unhindered', { dataID: 14 });
    expect(await pods[0].send('secret-steady')).toBe(200);
    api.intercept = () => false;
    await admit('shop', 'listed-again', { dataID: 15 });
  });
});

describe('the ConfigMaps', () => {
  it('keep the last accepted form and the claims through a restart', async () => {
    await admit('shop', 'pruned', { dataID: 20 });
    await admit('shop', 'edited', { dataID: 21, limits: { maxUpdates: 5 } });
    await site.editPolicy('shop', 'edited', { limits: { maxUpdates: 2e9 } });
    await site.deletePolicy('shop', 'pruned');
    await site.settles('shop', 'edited', 'LimitExceeded');
    await restartOperator(async () => {
      await site.createPolicy('mail', 'stranger', { dataID: 20 });
      await site.editPolicy('shop', 'edited', { blocked: true, tokenSecretRefs: null });
    });
    await site.settles('mail', 'stranger', 'DataIDConflict');
    await site.settles('shop', 'edited', 'LimitExceeded');
    expect(await site.tenant(21)).toEqual({ dataid: 21, blocked: true, limits: { max_updates: 5 } });
  });

  it('are put back after an edit or a deletion', async () => {
    const [file, claims] = [await site.policyFile(), 'metricmeta-policy-claims'];
    const data = { 'policy.yaml': 'version: 1\nrevision: 500\n' };
    await cluster.api('PATCH', '/api/v1/namespaces/ops/configmaps/metricmeta-policy', { data });
    await eventually(async () => expect(await site.policyFile()).toEqual({ ...file, revision: 501 }));
    const ledger = (await site.configMap(claims)).data;
    await deleteConfigMap(claims);
    await eventually(async () => expect((await site.configMap(claims)).data).toEqual(ledger));
  });

  it("go on from the collectors' revision if both are lost", async () => {
    const { revision } = await site.policyFile();
    await restartOperator(() => Promise.all(['metricmeta-policy', 'metricmeta-policy-claims'].map(deleteConfigMap)));
    await admit('shop', 'after-loss', { dataID: 22 });
    expect((await site.policyFile()).revision).toBeGreaterThan(revision);
    expect(await pods[1].send('secret-after-loss')).toBe(200);
  });

  it('cannot be written, and the policy says so', async () => {
    api.intercept = failing(/configmaps\/metricmeta-policy$/, 500);
    await site.createPolicy('shop', 'unwritten', { dataID: 23 });
    await site.settles('shop', 'unwritten', 'ConfigMapError');
    api.intercept = () => false;
    await site.settles('shop', 'unwritten');
  });
});

describe('the leader', () => {
  const leads = (replica: Operator) => replica.metric('metricmeta_operator_leader');

  it('steps down when it cannot renew, and stays down while a standby leads', async () => {
    const standby = await site.startOperator();
    await eventually(async () => expect((await standby.fetch('/-/ready')).status).toBe(200));
    expect([await leads(operator), await leads(standby), await standby.writes()]).toEqual([1, 0, 0]);

    api.intercept = failing(/leases/, 503);
    await eventually(async () => expect(await leads(standby)).toBe(1));
    expect(await leads(operator)).toBe(0);
    api.intercept = () => false;
    await admit('shop', 'by-standby', { dataID: 30 });
    expect(await leads(operator)).toBe(0);

    await standby.process.stop('SIGKILL');
    await admit('shop', 'by-first-again', { dataID: 31 });
  });

  it('releases the Lease on SIGTERM, and can make the admin token', async () => {
    expect(await operator.process.stop('SIGTERM')).toBe(0);
    const lease = await cluster.api('GET', '/apis/coordination.k8s.io/v1/namespaces/ops/leases/metricmeta-policy');
    expect(lease.spec.holderIdentity).toBeUndefined();

    operator = await site.startOperator(['--admin-token-secret', 'admin']);
    const { data } = await eventually(() => cluster.api('GET', '/api/v1/namespaces/ops/secrets/admin'));
    expect(atob(data.token)).toMatch(/^[\w-]{43}$/);
    const refused = await site.settles('shop', 'steady', 'AwaitingCollectors');
    expect(conditionOf(refused, 'Ready').message).toContain('refuses the admin token');
    await site.putSecret('ops', 'admin', { token: readFileSync(site.tokenFile, 'utf8') });
  });
});
