/** How soon a policy is Ready, alone and among a thousand, and what the operator costs. */
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { inParallel } from '../../operator/loop.ts';
import { conditionOf, Installation, policyManifest, policyPath } from '../support/cluster-operator.ts';
import { Cluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { CollectorPod } from '../support/pods.ts';
import { cpuSeconds, peakRssMiB } from './usage.ts';

const POLICIES = 1000;
const TEAMS = Array.from({ length: 10 }, (_, index) => `team-${index}`);
const APPLIES = 20;
const IDLE_SECONDS = 20;

const tenant = (dataID: number) => ({ namespace: TEAMS[dataID % TEAMS.length], name: `policy-${dataID}`, dataID });
const tenants = (first: number, count: number) => Array.from({ length: count }, (_, index) => tenant(first + index));
const tokenOf = ({ name }) => `secret-of-${name}`;

function createSecrets(site: Installation, all) {
  return inParallel(8, all, (one) => site.putSecret(one.namespace, one.name, { token: tokenOf(one) }));
}

function createPolicy({ cluster }: Installation, { namespace, name, dataID }) {
  const spec = { dataID, tokenSecretRefs: [{ name }], blockedMetrics: ['debug_*'], limits: { maxUpdates: 1000 } };
  return cluster.api('POST', policyPath(namespace), policyManifest(namespace, name, spec));
}

/** From sending each policy until it reads as Ready, one after another. */
async function applyToReady(site: Installation, pods: CollectorPod[], all) {
  await createSecrets(site, all);
  const times = [];
  for (const one of all) {
    const startMs = performance.now();
    await createPolicy(site, one);
    while (conditionOf(await site.policy(one.namespace, one.name), 'Ready')?.status !== 'True') {
      assert.ok(performance.now() - startMs < 60_000, `${one.name} is not Ready`);
      await sleep(10);
    }
    times.push(performance.now() - startMs);
    for (const pod of pods) assert.equal(await pod.send(tokenOf(one)), 200);
  }
  times.sort((a, b) => a - b);
  return `median ${times[times.length >> 1].toFixed(0)} ms, worst ${times.at(-1).toFixed(0)} ms`;
}

/** Writes to anything but the Lease, as the API server itself counts them. */
async function writesSeenBy(cluster: Cluster) {
  const counts = (await cluster.api('GET', '/metrics'))
    .split('\n')
    .filter((line) => line.startsWith('apiserver_request_total{'));
  return counts
    .filter((line) => /verb="(POST|PUT|PATCH|APPLY|DELETE)"/.test(line) && !line.includes('resource="leases"'))
    .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

export async function run() {
  const cluster = await Cluster.start();
  await cluster.installCrds();
  const site = await Installation.create(cluster, 'ops', TEAMS);
  const startPod = async (name: string) => (await new CollectorPod(cluster, 'ops', name).start()).announce();
  const [operator, ...pods] = await Promise.all([site.startOperator(), startPod('one'), startPod('two')]);
  const { pid } = operator.process.child;
  // The API server holds back the first writes to a new CRD for a few seconds.
  await site.createPolicy('ops', 'defaults', {});
  await site.settles('ops', 'defaults');

  const alone = await applyToReady(site, pods, tenants(1, APPLIES));

  const crowd = tenants(1000, POLICIES);
  await createSecrets(site, crowd);
  const startMs = performance.now();
  await inParallel(8, crowd, (one) => createPolicy(site, one));
  const isAllReady = async () =>
    assert.equal(await operator.metric('metricmeta_operator_policies', { state: 'ready' }), 1 + APPLIES + POLICIES);
  await eventually(isAllReady, 300_000);
  const crowdSeconds = (performance.now() - startMs) / 1000;
  for (const policy of await site.policies()) assert.equal(conditionOf(policy, 'Ready').status, 'True');
  for (const pod of pods)
    await inParallel(8, crowd, async (one) => assert.equal(await pod.send(tokenOf(one), []), 200));

  const inCrowd = await applyToReady(site, pods, tenants(5000, APPLIES));

  // Events, and the figures of the last samples, trail the policies.
  await eventually(async () => {
    const before = await writesSeenBy(cluster);
    await sleep(8000);
    assert.equal(await writesSeenBy(cluster), before, 'the operator does not come to rest');
  }, 120_000);
  const [writes, cpu] = [await writesSeenBy(cluster), cpuSeconds(pid)];
  await sleep(IDLE_SECONDS * 1000);
  const idle = { writes: (await writesSeenBy(cluster)) - writes, cores: (cpuSeconds(pid) - cpu) / IDLE_SECONDS };
  await site.assertSound();

  console.table({
    'Apply to Ready': { measured: alone, target: 'under 1 s' },
    [`${POLICIES} policies with Secrets, until Ready`]: { measured: `${crowdSeconds.toFixed(1)} s`, target: '30 s' },
    'Apply to Ready among those': { measured: inCrowd, target: 'under 1 s' },
    "Operator's peak RSS": { measured: `${peakRssMiB(pid).toFixed(0)} MiB`, target: 'under 200 MiB' },
    [`Writes in ${IDLE_SECONDS} s idle, Lease aside`]: { measured: `${idle.writes}`, target: '0' },
    "Operator's CPU while idle": { measured: `${idle.cores.toFixed(3)} cores`, target: '' },
  });
  await cluster.stop();
}
