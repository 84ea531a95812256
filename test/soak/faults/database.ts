import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../support/eventually.ts';
import { gauge, point, pushMetrics } from '../../support/otlp.ts';
import { Postgres } from '../../support/postgres.ts';
import { Rig, ROGUE, type Plan } from '../rig.ts';

const catalogHas = ({ collector }: Rig, metric: string) =>
  eventually(async () => {
    const { entries } = await (await collector.fetch(`/api/v1/catalog?metric=${metric}`, { dataid: ROGUE })).json();
    assert.equal(entries.length, 1);
  }, 90_000);

const declare = async ({ collector }: Rig, metric: string) =>
  assert.ok((await pushMetrics(collector, [gauge(metric, [point(1, Date.now())])], { dataid: ROGUE })).ok);

/** Samples flow while the database does not answer, and the catalog has what came meanwhile once it does. */
async function outlast(rig: Rig, isQuick: boolean, breakIt: () => Promise<() => unknown>) {
  await declare(rig, 'before');
  await catalogHas(rig, 'before');
  const mend = await breakIt();
  await declare(rig, 'during');
  await sleep(isQuick ? 0 : 40_000);
  await rig.progress(20);
  await rig.delivery();
  await mend();
  await catalogHas(rig, 'during');
  return rig.finish();
}

export async function lockedDatabase({ isQuick }: Plan) {
  const rig = await Rig.create();
  const { dataDir } = rig.collector;
  await rig.start(isQuick ? { metric_metadata: { flush_interval: '100ms' } } : {});
  return outlast(rig, isQuick, async () => {
    const files = readdirSync(dataDir).filter((name) => name.endsWith('.sqlite'));
    const locks = files.map((name) => new DatabaseSync(join(dataDir, name), { timeout: 30_000 }));
    assert.ok(locks.length > 0);
    for (const lock of locks) lock.exec('begin exclusive');
    return () => locks.forEach((lock) => lock.close());
  });
}

export async function goneDatabase() {
  const [rig, postgres] = [await Rig.create(), await Postgres.start()];
  await rig.start({ store: { url: await postgres.createDatabase() } });
  return outlast(rig, false, async () => {
    await postgres.stop();
    return () => postgres.resume();
  });
}
