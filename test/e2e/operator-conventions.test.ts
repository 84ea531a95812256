/** What the API server expects of a client, and what it may do to one. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeAll, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { tokenDigest } from '../../contract/tokens.ts';
import { inParallel } from '../../operator/loop.ts';
import { Installation, type Operator } from '../support/cluster-operator.ts';
import { Proxy } from '../support/cluster-proxy.ts';
import { Cluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { CollectorPod } from '../support/pods.ts';

const LEASE = '/apis/coordination.k8s.io/v1/namespaces/ops/leases/metricmeta-policy';

let cluster: Cluster;
let site: Installation;
let operator: Operator;
let kubeconfig: string;
let pod: CollectorPod;
let api: Proxy;

beforeAll(async () => {
  cluster = await Cluster.start();
  await cluster.installCrds();
  site = await Installation.create(cluster, 'ops', ['shop']);
  pod = await (await new CollectorPod(cluster, 'ops', 'one').start()).announce();
  api = await Proxy.start(cluster.url, readFileSync(cluster.caFile, 'utf8'));
  kubeconfig = await cluster.kubeconfigOf('ops', 'operator', api.address);
  await restartOperator();
  await admit('steady', { dataID: 1 });
});

afterEach(() => void (api.intercept = () => false));

async function restartOperator(config = kubeconfig) {
  await operator?.process.stop('SIGTERM');
  operator = await site.startOperator([], { kubeconfig: config });
}

async function admit(name: string, spec: object) {
  await site.createPolicy('shop', name, { token: `secret-${name}`, ...spec });
  return site.settles('shop', name);
}

const requestsTo = (url: RegExp, since = 0) => api.requests.slice(since).filter((request) => url.test(request.url));

it.each([
  [429, 2],
  [503, 3],
])('waits as long as a %i says, and then sends the request again', async (status, dataID) => {
  const name = `told-${status}`;
  const timesMs = { secret: [], event: [] };
  api.intercept = ({ url }, response) => {
    const isEvent = url.endsWith('/events') && api.requests.at(-1).body.includes(name);
    if (!isEvent && !url.includes(`/secrets/${name}`)) return false;
    const attempts = timesMs[isEvent ? 'event' : 'secret'].push(performance.now());
    return attempts === 1 && response.writeHead(status, { 'retry-after': '2' }).end();
  };
  await admit(name, { dataID });
  await eventually(async () => {
    const events = (await site.events('shop')).filter(({ regarding }) => regarding.name === name);
    expect(events).toMatchObject([{ reason: 'Applied' }]);
  });
  for (const [first, second] of Object.values(timesMs)) expect(second - first).toBeGreaterThan(1900);
  expect(operator.process.output).not.toContain(`secrets/${name}`);
});

it('resumes a watch that was refused with 429, with no list to add to the load', async () => {
  const watches = /shop\/metricmetadatapolicies\?.*watch=true/;
  const since = api.requests.length;
  api.intercept = ({ url }, response) =>
    watches.test(url) && requestsTo(watches, since).length <= 3 && response.writeHead(429).end();
  api.open(watches)[0].response.end();
  await admit('resumed', { dataID: 4 });
  expect(requestsTo(watches, since)).toHaveLength(4);
  expect(requestsTo(/shop\/metricmetadatapolicies\?limit/, since)).toEqual([]);
});

it('takes text with any kind of line break from a watch', async () => {
  const since = api.requests.length;
  await admit('breaks', { dataID: 5, blockedMetrics: ['a\u2028b\u2029c\u0085d'] });
  expect((await site.tenant(5)).blocked_metrics).toEqual(['a\u2028b\u2029c\u0085d']);
  expect(requestsTo(/\?limit/, since)).toEqual([]);
});

it("polls Secrets from the API server's cache, and lets no stale answer bring a token back", async () => {
  await admit('cached', { dataID: 6 });
  const stale = await cluster.api('GET', '/api/v1/namespaces/shop/secrets/cached');
  await site.putSecret('shop', 'cached', { token: 'secret-fresh' });
  await pod.answers('secret-fresh', 200);
  const { revision } = await site.policyFile();

  let staleAnswers = 0;
  api.intercept = ({ url }, response) =>
    url.endsWith('/secrets/cached?resourceVersion=0') && ++staleAnswers && response.end(JSON.stringify(stale));
  await eventually(() => expect(staleAnswers).toBe(2));
  expect((await site.policyFile()).revision).toBe(revision);
  expect(await pod.send('secret-cached')).toBe(401);
});

it('releases the Lease though a last renewal lands first', async () => {
  let releases = 0;
  api.intercept = ({ method, url }, response) => {
    const isRelease = method === 'PUT' && url === LEASE && !JSON.parse(api.requests.at(-1).body).spec.holderIdentity;
    return isRelease && ++releases === 1 && response.writeHead(409).end('{"reason":"Conflict"}');
  };
  expect(await operator.process.stop('SIGTERM')).toBe(0);
  expect((await cluster.api('GET', LEASE)).spec.holderIdentity).toBeUndefined();
});

it("follows a kubeconfig's tokenFile as the token is rotated", async () => {
  const config = parse(readFileSync(site.kubeconfig, 'utf8'));
  const [configFile, tokenFile] = ['with-token-file', 'rotated'].map((name) => join(cluster.dir, name));
  writeFileSync(tokenFile, 'expired\n');
  writeFileSync(configFile, stringify({ ...config, users: [{ name: 'test', user: { tokenFile: 'rotated' } }] }));
  await restartOperator(configFile);
  await eventually(() => expect(operator.process.output).toContain('401'));
  writeFileSync(tokenFile, `${config.users[0].user.token}\n`);
  await admit('rotated', { dataID: 7 });
});

it('revokes by Secret among 1,000 within seconds', async () => {
  await restartOperator(site.kubeconfig);
  const groups = Array.from({ length: 125 }, (_, group) => Array.from({ length: 8 }, (_, at) => `s-${group}-${at}`));
  await inParallel(8, groups.flat(), (name) => site.putSecret('shop', name, { token: `secret-${name}` }));
  await inParallel(8, [...groups.entries()], ([index, names]) =>
    site.createPolicy('shop', names[0], { dataID: 100 + index, tokenSecretRefs: names.map((name) => ({ name })) }),
  );
  for (const [name] of groups) await site.settles('shop', name);

  // A Secret that has just been read has the longest wait.
  const change = async (token: string) => {
    await site.putSecret('shop', 's-0-0', { token });
    await eventually(async () => expect((await site.tenant(100)).token_sha256).toContain(tokenDigest(token)), 60_000);
  };
  await change('secret-second');
  const startMs = performance.now();
  await change('secret-third');
  expect(performance.now() - startMs).toBeLessThan(15_000);
});
