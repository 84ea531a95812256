import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { tenant } from '../../support/collector.ts';
import { gauge, point, pushMetrics } from '../../support/otlp.ts';
import { callTars, propertyCall, statCall } from '../../support/tars.ts';
import { Rig, ROGUE } from '../rig.ts';

const DURATION_MS = 30 * 60_000;
const ROUND_MS = 1000;
const FIRST_PASSING_DATAID = 2000;

const median = (values: number[]) => values.toSorted((left, right) => left - right)[values.length >> 1];

/** Everything that has a name comes and goes: series, metrics, services, connections and tenants. */
export async function churn() {
  const rig = await Rig.create();
  const { collector } = rig;
  await rig.start({}, { pauseMs: 250 });
  for (const load of rig.loads) load.requestsPerPod = 1;

  const readings = [];
  const endMs = performance.now() + DURATION_MS;
  for (let round = 0; performance.now() < endMs; round++) {
    const dataid = FIRST_PASSING_DATAID + round;
    await collector.reconfigure(rig.config({ tenants: [tenant(dataid)] }));
    const metrics = Array.from({ length: 10 }, (_, index) => gauge(`job_${round}_${index}`, [point(1, Date.now())]));
    for (const sender of [dataid, ROGUE]) {
      assert.ok((await pushMetrics(collector, metrics, { dataid: sender, service: `service-${round}` })).ok);
    }
    const calls = [
      statCall([{ method: `m${round}`, success: 1 }]),
      propertyCall([{ name: `p${round}`, values: { Sum: 1 } }]),
    ];
    for (const call of calls) assert.equal((await callTars(collector, call, { dataid: ROGUE })).result, 0);
    await sleep(ROUND_MS);
    // As Prometheus would, which lets info series expire.
    await collector.metricsPage();
    collector.checkAlive();
    readings.push({ rssMiB: Math.round(collector.rssMiB), openFiles: collector.openFiles });
  }

  const sixths = (key: string) =>
    [0, 1, 2, 3, 4, 5].map((sixth) => {
      const part = readings.slice((sixth * readings.length) / 6, ((sixth + 1) * readings.length) / 6);
      return median(part.map((reading) => reading[key]));
    });
  const [rssMiB, openFiles] = [sixths('rssMiB'), sixths('openFiles')];
  const trend = `each five minutes: ${rssMiB.join(' ')} MiB, ${openFiles.join(' ')} files`;
  const report = { ...(await rig.finish()), trend };
  // The first ten minutes fill caches and compile code.
  assert.ok(rssMiB[5] <= rssMiB[2] * 1.1 && openFiles[5] <= openFiles[2] + 5, `growth ${trend}`);
  return report;
}
