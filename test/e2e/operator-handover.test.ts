import { mkdirSync, readdirSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { Installation } from '../support/cluster-operator.ts';
import { Cluster } from '../support/cluster.ts';
import { Collector, tenant } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { gauge, pushMetrics } from '../support/otlp.ts';
import { CollectorPod } from '../support/pods.ts';
import { Sink } from '../support/sink.ts';
import { bothStores } from '../support/stores.ts';

const stores = bothStores();
let cluster: Cluster;

beforeAll(async () => {
  cluster = await Cluster.start();
  await cluster.installCrds();
});

async function metricsIn({ collector }: CollectorPod, token: string) {
  const response = await collector.fetch('/api/v1/catalog', { headers: { authorization: `Bearer ${token}` } });
  return (await response.json()).entries.map((entry) => entry['__metric']);
}

describe.each(stores)('a reassigned DataID, with $engine', (database) => {
  it("leaves nothing of its former owner's on a volume that was scaled away, and costs the new owner nothing", async () => {
    const [ops, giver, taker] = ['ops', 'giver', 'taker'].map((name) => `${name}-${database.engine}`);
    const site = await Installation.create(cluster, ops, [giver, taker]);
    const sink = await Sink.start();
    await sink.down();
    const config = { store: (await database.create()).store, remote_write: [sink.backend()] };
    const [staying, leaving] = await Promise.all(
      ['staying', 'leaving'].map(async (name) => (await new CollectorPod(cluster, ops, name).start(config)).announce()),
    );
    await site.startOperator();
    await site.createPolicy(giver, 'app', { dataID: 1, token: 'secret-giver' });
    await site.createPolicy(giver, 'other', { dataID: 2, token: 'secret-other' });
    await Promise.all(['app', 'other'].map((name) => site.settles(giver, name)));

    // With the database down, entries stay on the volume too.
    const postgres = 'server' in database ? database.server() : undefined;
    await postgres?.stop();
    expect([await leaving.send('secret-giver', ['former']), await leaving.send('secret-other', ['kept'])]).toEqual([
      200, 200,
    ]);
    await leaving.collector.reconfigure({ ...config, tenants: [], drain_timeout: '1s' });
    await leaving.collector.stop('SIGTERM');
    await leaving.delete();
    if (postgres) expect(readdirSync(join(leaving.collector.dataDir, 'catalog-backlog'))).toHaveLength(2);
    await postgres?.resume();

    await site.createPolicy(ops, 'defaults', { dataIDOwners: [{ dataID: 1, namespace: taker }] });
    await site.createPolicy(taker, 'app', { dataID: 1, token: 'secret-taker' });
    await site.settles(taker, 'app');
    expect(await staying.send('secret-taker', ['early'])).toBe(200);
    await eventually(async () => expect(await metricsIn(staying, 'secret-taker')).toEqual(['early']));

    await sink.up();
    await leaving.refreshMount();
    await Promise.all([staying.collector.restart(), leaving.collector.restart()]);
    expect(await leaving.send('secret-taker', ['late'])).toBe(200);
    await Promise.all(['kept', 'early', 'late'].map((name) => sink.received(1, name)));
    await eventually(async () => {
      expect(await metricsIn(leaving, 'secret-other')).toEqual(['kept']);
      expect(await leaving.collector.metric('metricmeta_catalog_pending_entries')).toBe(0);
      expect(await metricsIn(leaving, 'secret-taker')).toEqual(postgres ? ['early', 'late'] : ['late']);
    });
    expect(inspect([sink.samples, sink.info, sink.metadata], { depth: null })).not.toContain('former');

    await leaving.collector.restart();
    expect(await metricsIn(leaving, 'secret-taker')).toContain('late');
    expect(await metricsIn(staying, 'secret-taker')).toContain('early');
  });
});

it('refuses a reassigned DataID, and no other, until its purge is on record', async () => {
  const collector = await Collector.start();
  onTestFinished(() => collector.stop());
  const obstacle = join(collector.dataDir, 'purges.json.new');
  mkdirSync(obstacle);
  const policy = stringify({ version: 2, revision: 5, tenants: [tenant(7)], handovers: { 7: 4 } });
  expect((await collector.admin('/admin/policy', { policy }, 'PUT')).status).toBe(200);
  await eventually(() => expect(collector.process.output).toContain('refused until data_dir is purged'));
  const push = async (dataid: number) => (await pushMetrics(collector, [gauge('level', 1)], { dataid })).status;
  expect([await push(7), await push(1001)]).toEqual([401, 200]);
  rmdirSync(obstacle);
  await eventually(async () => expect(await push(7)).toBe(200));
});
