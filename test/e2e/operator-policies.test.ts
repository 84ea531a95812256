import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, beforeAll, describe, expect, it } from 'vitest';
import { tokenDigest } from '../../contract/tokens.ts';
import { conditionOf, Installation, policyPath, type Operator } from '../support/cluster-operator.ts';
import { Cluster } from '../support/cluster.ts';
import { tenant, tokenOf } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { CollectorPod } from '../support/pods.ts';

let cluster: Cluster;
let site: Installation;
let operator: Operator;
let pods: CollectorPod[];

beforeAll(async () => {
  cluster = await Cluster.start();
  await cluster.installCrds();
  site = await Installation.create(cluster, 'ops', ['shop', 'mail']);
  const startPod = async (name: string) =>
    (await new CollectorPod(cluster, 'ops', name).start({ tenants: [tenant(999)] })).announce();
  // With no Lease to renew, any write at all is one too many for an idle operator.
  [operator, ...pods] = await Promise.all([
    site.startOperator(['--no-leader-elect']),
    startPod('one'),
    startPod('two'),
  ]);
});

afterEach(() => site.assertSound());

const sendToAll = (token: string, names?: string[]) => Promise.all(pods.map((pod) => pod.send(token, names)));
const everyPodAnswers = (token: string, status: number) => Promise.all(pods.map((pod) => pod.answers(token, status)));
const cleans = () => Promise.all(pods.map((pod) => pod.collector.metric('bk_collector_metric_metadata_cleans_total')));
const names = (prefix: string, count: number) => Array.from({ length: count }, (_, index) => `${prefix}_${index}`);

async function admit(namespace: string, name: string, spec: object) {
  await site.createPolicy(namespace, name, { token: `secret-${name}`, ...spec });
  return site.settles(namespace, name);
}

const statusShows = (namespace: string, name: string, status: object) =>
  eventually(async () => expect((await site.policy(namespace, name)).status).toMatchObject(status));

const throttledBy = (reason: string) => ({
  conditions: expect.arrayContaining([expect.objectContaining({ type: 'Throttled', reason })]),
});

describe('a policy', () => {
  it('is in force on every collector once it is Ready, and shows what is documented', async () => {
    await site.createPolicy('shop', 'first', { dataID: 1, token: 'secret-first\n' });
    await cluster.kubectl(['-n', 'shop', 'wait', '--for=condition=Ready', 'mmp/first']);
    expect(await sendToAll('secret-first', ['a', 'b'])).toEqual([200, 200]);
    await statusShows('shop', 'first', { collectors: '2/2', metricsDocumented: 2, quota: { limit: 10_000 } });
    expect(await cluster.kubectl(['-n', 'shop', 'get', 'mmp'])).toMatch(/first +1 +2\/2 +2 +True +Every collector/);
    expect(await site.events('shop')).toMatchObject([{ reason: 'Applied', regarding: { name: 'first' } }]);
  });

  it('revokes its tokens when it is deleted, even while a finalizer holds it', async () => {
    await admit('shop', 'leaving', { dataID: 2 });
    await cluster.api('PATCH', policyPath('shop', 'leaving'), { metadata: { finalizers: ['example.com/hold'] } });
    await site.deletePolicy('shop', 'leaving');
    await everyPodAnswers('secret-leaving', 401);
    await cluster.api('PATCH', policyPath('shop', 'leaving'), { metadata: { finalizers: null } });
  });

  it('is cleaned when it is unblocked, before it is Ready', async () => {
    await admit('shop', 'unblocked', { dataID: 3, blocked: true });
    const before = await cleans();
    await site.editPolicy('shop', 'unblocked', { blocked: false });
    await site.settles('shop', 'unblocked');
    expect(await cleans()).toEqual(before.map((count) => count + 1));
  });
});

describe('tokens', () => {
  it('rotate with no refused request', async () => {
    await admit('shop', 'rotating', { dataID: 10 });
    let token = 'secret-rotating';
    const statuses = [];
    const done = new AbortController();
    const sending = (async () => {
      while (!done.signal.aborted) statuses.push(...(await sendToAll(token)));
    })();
    await site.putSecret('shop', 'next', { token: 'secret-next' });
    await site.editPolicy('shop', 'rotating', { tokenSecretRefs: [{ name: 'rotating' }, { name: 'next' }] });
    await site.settles('shop', 'rotating');
    token = 'secret-next';
    const sent = statuses.length;
    await eventually(() => expect(statuses.length).toBeGreaterThan(sent));
    await site.editPolicy('shop', 'rotating', { tokenSecretRefs: [{ name: 'next' }] });
    await site.settles('shop', 'rotating');
    done.abort();
    await sending;
    expect([...new Set(statuses)]).toEqual([200]);
    expect(await sendToAll('secret-rotating')).toEqual([401, 401]);
  });

  it('follow a Secret that comes late, changes and is deleted', async () => {
    await site.createPolicy('shop', 'late', { dataID: 11, tokenSecretRefs: [{ name: 'late' }] });
    await site.settles('shop', 'late', 'SecretNotFound');
    await site.putSecret('shop', 'late', { token: 'secret-late' });
    await site.settles('shop', 'late');
    await site.putSecret('shop', 'late', { token: 'secret-later' });
    await everyPodAnswers('secret-later', 200);
    expect(await sendToAll('secret-late')).toEqual([401, 401]);
    await cluster.api('DELETE', '/api/v1/namespaces/shop/secrets/late');
    await everyPodAnswers('secret-later', 401);
    await site.settles('shop', 'late', 'SecretNotFound');
  });

  it('may be for reading only', async () => {
    await site.putSecret('shop', 'reader', { view: 'secret-reader' });
    await admit('shop', 'read', { dataID: 12, readTokenSecretRefs: [{ name: 'reader', key: 'view' }] });
    expect((await site.tenant(12)).read_token_sha256).toEqual([tokenDigest('secret-reader')]);
    expect(await sendToAll('secret-reader')).toEqual([403, 403]);
  });
});

describe('self-service', () => {
  it("takes no other namespace's DataID or token", async () => {
    await admit('shop', 'owner', { dataID: 20 });
    await site.createPolicy('mail', 'same-id', { dataID: 20, token: 'secret-same-id', suspend: true });
    await site.createPolicy('mail', 'same-token', { dataID: 21, token: 'secret-owner' });
    await site.settles('mail', 'same-id', 'DataIDConflict');
    await site.settles('mail', 'same-token', 'TokenConflict');
    expect(await site.tenant(20)).toEqual({ dataid: 20, token_sha256: [tokenDigest('secret-owner')] });
    expect(await sendToAll('secret-same-id')).toEqual([401, 401]);
  });

  it("takes no DataID from the collectors' own config", async () => {
    await site.createPolicy('mail', 'configured', { dataID: 999, token: 'secret-configured' });
    await site.settles('mail', 'configured', 'DataIDConflict');
    expect(await sendToAll(tokenOf(999))).toEqual([200, 200]);
  });

  it('stays under the defaults policy, which alone hands a DataID over, purged', async () => {
    await admit('shop', 'giver', { dataID: 22, limits: { maxUpdates: 500 } });
    await sendToAll('secret-giver', ['of_the_last_owner']);
    await eventually(async () => expect(await pods[0].collector.metricsPage()).toContain('of_the_last_owner'));
    await site.createPolicy('mail', 'taker', { dataID: 22, token: 'secret-taker' });

    await site.createPolicy('ops', 'defaults', { ceilings: { maxUpdates: 100 } });
    await site.settles('shop', 'giver', 'LimitExceeded');
    await statusShows('shop', 'giver', { quota: { limit: 100 } });

    await site.editPolicy('ops', 'defaults', { ceilings: null, dataIDOwners: [{ dataID: 22, namespace: 'mail' }] });
    await site.settles('mail', 'taker');
    await site.settles('shop', 'giver', 'DataIDConflict');
    expect(await pods[0].collector.metricsPage()).not.toContain('of_the_last_owner');
    expect([await sendToAll('secret-giver'), await sendToAll('secret-taker')]).toEqual([
      [401, 401],
      [200, 200],
    ]);
  });
});

describe('a flood', () => {
  it('of metadata shows as Throttled until the quota is raised', async () => {
    await admit('mail', 'chatty', { dataID: 30, limits: { maxUpdates: 2 } });
    await sendToAll('secret-chatty', names('m', 5));
    await statusShows('mail', 'chatty', { ...throttledBy('QuotaExceeded'), quota: { used: 2, limit: 2 } });
    await site.editPolicy('mail', 'chatty', { limits: { maxUpdates: 100 } });
    await eventually(async () =>
      expect(conditionOf(await site.settles('mail', 'chatty'), 'Throttled')).toBeUndefined(),
    );
  });

  it('of samples is stopped by dropMetrics and by suspend', async () => {
    await admit('mail', 'noisy', { dataID: 31, dropMetrics: ['noise_*'] });
    await sendToAll('secret-noisy', ['noise_a']);
    await statusShows('mail', 'noisy', { lastRefusal: { by: 'collector', message: expect.stringContaining('drop') } });
    await site.editPolicy('mail', 'noisy', { suspend: true });
    await site.settles('mail', 'noisy');
    expect(await sendToAll('secret-noisy')).toEqual([403, 403]);
  });

  it('of series is named in status, and then C34: steady load causes no write', async () => {
    await admit('mail', 'wide', { dataID: 32, limits: { activeSeries: 10 } });
    const flood = () =>
      Promise.all(names('service', 30).map((service) => pods[0].send('secret-wide', ['wide'], { service })));
    await flood();
    await statusShows('mail', 'wide', { ...throttledBy('SeriesLimitReached'), topMetrics: [{ metric: 'wide' }] });

    // Figures of earlier tests may still be settling, so this looks for a quiet stretch of several polls.
    await eventually(async () => {
      const [writes, policies] = [await operator.writes(), await site.policies()];
      for (let round = 0; round < 10; round++) {
        // A Secret with a new version and the same token makes the operator plan again.
        await cluster.api('PATCH', '/api/v1/namespaces/mail/secrets/wide', {
          metadata: { labels: { round: `${round}` } },
        });
        await Promise.all([flood(), sleep(600)]);
      }
      expect([await operator.writes(), await site.policies()]).toEqual([writes, policies]);
    }, 45_000);
  });
});
