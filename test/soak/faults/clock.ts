import assert from 'node:assert/strict';
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../support/eventually.ts';
import { callTars, propertyCall, statCall } from '../../support/tars.ts';
import { Rig, ROGUE, type Plan } from '../rig.ts';

const HOUR_MS = 3_600_000;

/** Samples keep flowing, and those that the collector stamps follow its clock. */
export async function clockSteps({ isQuick }: Plan) {
  const rig = await Rig.create();
  const file = join(rig.collector.dir, 'clock-shift');
  const shift = (ms: number) => {
    writeFileSync(`${file}.new`, String(ms));
    renameSync(`${file}.new`, file);
  };
  const stamps = new Map<string, number>();
  rig.backend.answer = ({ samples }) => {
    for (const { labels, timeMs } of samples()) stamps.set(labels.property_name ?? labels.callee_method, timeMs);
  };
  shift(0);
  rig.collector.nodeArgs = [
    '--import',
    `${import.meta.resolve('../shifted-clock.js')}?file=${encodeURIComponent(file)}`,
  ];
  await rig.start({ tars: { aggregate_interval: '100ms' } });

  for (const hours of isQuick ? [48, -48] : [1, -1, 24 * 400, 0, -24 * 400, 0]) {
    shift(hours * HOUR_MS);
    const [name, method] = [`property ${stamps.size}`, `method ${stamps.size}`];
    for (const call of [propertyCall([{ name, values: { Sum: 1 } }]), statCall([{ method, success: 1 }])]) {
      assert.equal((await callTars(rig.collector, call, { dataid: ROGUE })).result, 0);
    }
    await eventually(() => assert.ok(stamps.has(name) && stamps.has(method)));
    for (const key of [name, method])
      assert.equal(Math.round((stamps.get(key) - Date.now()) / HOUR_MS - hours) || 0, 0);
    await sleep(isQuick ? 0 : 5000);
    await rig.progress();
    await rig.delivery();
  }
  return rig.finish();
}
