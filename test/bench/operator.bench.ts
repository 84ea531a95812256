/** How soon a policy is Ready, alone and in a crowd, and what each policy costs the operator. */
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { inParallel } from '../../operator/loop.ts';
import { conditionOf, Installation, policyManifest, policyPath, type Operator } from '../support/cluster-operator.ts';
import { Cluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { CollectorPod } from '../support/pods.ts';
import { cpuSeconds, peakRssMiB } from './usage.ts';

const SIZES = [100, 1000];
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

/** Timed on a second change, since a Secret that has just been read has the longest wait. */
async function revocationSeconds(site: Installation, pod: CollectorPod, one) {
  const change = async (token: string) => {
    await site.putSecret(one.namespace, one.name, { token });
    await pod.answers(token, 200);
  };
  await change('secret-second');
  const startMs = performance.now();
  await change('secret-third');
  return (performance.now() - startMs) / 1000;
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

/** Waits until the operator has nothing left to write: Events, and the figures of the last samples, trail the policies. */
function atRest(cluster: Cluster) {
  return eventually(async () => {
    const before = await writesSeenBy(cluster);
    await sleep(8000);
    assert.equal(await writesSeenBy(cluster), before, 'the operator does not come to rest');
  }, 120_000);
}

async function cpuMsOf(operator: Operator, work: () => Promise<unknown>) {
  const before = cpuSeconds(operator.process.child.pid);
  await work();
  return (cpuSeconds(operator.process.child.pid) - before) * 1000;
}

/** A new control plane, operator and two collectors, with only the defaults policy. */
async function install() {
  const cluster = await Cluster.start();
  await cluster.installCrds();
  const site = await Installation.create(cluster, 'ops', TEAMS);
  const startPod = async (name: string) => (await new CollectorPod(cluster, 'ops', name).start()).announce();
  const [operator, ...pods] = await Promise.all([site.startOperator(), startPod('one'), startPod('two')]);
  // The API server holds back the first writes to a new CRD for a few seconds.
  await site.createPolicy('ops', 'defaults', {});
  await site.settles('ops', 'defaults');
  const stop = async () => {
    await Promise.all([operator.process.stop(), ...pods.map(({ collector }) => collector.stop())]);
    await cluster.stop();
  };
  return { cluster, site, operator, pods, stop };
}

/** What `count` policies cost: to admit all at once, to keep, and to add one more. */
async function measure(count: number) {
  const { cluster, site, operator, pods, stop } = await install();
  const alone = await applyToReady(site, pods, tenants(1, APPLIES));
  await atRest(cluster);
  const baseMs = await cpuMsOf(operator, () => sleep(IDLE_SECONDS * 1000));

  const crowd = tenants(1000, count);
  await createSecrets(site, crowd);
  const isAllReady = async () =>
    assert.equal(await operator.metric('metricmeta_operator_policies', { state: 'ready' }), 1 + APPLIES + count);
  const areAllAnnounced = async () => {
    const events = await Promise.all(TEAMS.map((team) => site.events(team)));
    assert.ok(events.flat().length >= APPLIES + count);
  };
  const startMs = performance.now();
  let crowdSeconds: number;
  const admitMs = await cpuMsOf(operator, async () => {
    await inParallel(8, crowd, (one) => createPolicy(site, one));
    await eventually(() => sleep(250).then(isAllReady), 300_000);
    crowdSeconds = (performance.now() - startMs) / 1000;
    await eventually(areAllAnnounced, 300_000);
  });
  for (const policy of await site.policies()) assert.equal(conditionOf(policy, 'Ready').status, 'True');
  for (const pod of pods)
    await inParallel(8, crowd, async (one) => assert.equal(await pod.send(tokenOf(one), []), 200));

  await atRest(cluster);
  const writes = await writesSeenBy(cluster);
  const idleMs = await cpuMsOf(operator, () => sleep(IDLE_SECONDS * 1000));
  const idleWrites = (await writesSeenBy(cluster)) - writes;

  let inCrowd: string;
  const oneMoreMs = await cpuMsOf(operator, async () => {
    inCrowd = await applyToReady(site, pods, tenants(5000, APPLIES));
  });
  const revocation = await revocationSeconds(site, pods[0], crowd[0]);
  await site.assertSound();
  const rssMiB = peakRssMiB(operator.process.child.pid);
  await stop();

  return {
    'Apply to Ready, alone (target: under 1 s)': alone,
    'All with Secrets, until Ready (30 s)': `${crowdSeconds.toFixed(1)} s`,
    'Apply to Ready among those (under 1 s)': inCrowd,
    'Revocation by Secret, at worst': `${revocation.toFixed(1)} s`,
    "Operator's peak RSS (under 200 MiB)": `${rssMiB.toFixed(0)} MiB`,
    [`Writes in ${IDLE_SECONDS} s idle, Lease aside (0)`]: `${idleWrites}`,
    'CPU while idle, before and after': [baseMs, idleMs]
      .map((ms) => `${(ms / IDLE_SECONDS / 1000).toFixed(3)} cores`)
      .join(', '),
    'CPU to admit, per policy (within 1.3×)': `${(admitMs / count).toFixed(2)} ms`,
    'CPU added to an idle second, per policy (within 1.3×)': `${((idleMs - baseMs) / IDLE_SECONDS / count).toFixed(3)} ms`,
    'CPU to add one more': `${(oneMoreMs / APPLIES).toFixed(0)} ms`,
  };
}

export async function run() {
  const table = {};
  for (const count of SIZES) {
    for (const [row, figure] of Object.entries(await measure(count))) (table[row] ??= {})[`${count} policies`] = figure;
  }
  console.table(table);
}
