import assert from 'node:assert/strict';
import { tenant } from '../../support/collector.ts';
import { eventually } from '../../support/eventually.ts';
import { gauge, point, pushMetrics } from '../../support/otlp.ts';
import { BODIES, post } from '../bodies.ts';
import { METRIC } from '../ledger.ts';
import { DATAIDS, Rig, type Plan } from '../rig.ts';

const never = () => new Promise(() => {});
const dataidsFrom = (first: number, length: number) => Array.from({ length }, (_, index) => first + index);

/** At random the backend hangs, with or without storing, resets the connection, or answers with an error. */
export async function backendFaults({ isQuick, random }: Plan) {
  const rig = await Rig.create();
  const faults = [
    never,
    () => 'hang',
    () => 'reset',
    () => ({ status: 500 }),
    () => ({ status: 429, headers: { 'retry-after': '0.1' } }),
    () => ({ status: 101, headers: { connection: 'upgrade', upgrade: 'websocket' } }),
  ];
  const left = (isQuick ? faults : Array(10).fill(faults).flat())
    .map((fault) => ({ fault, order: random() }))
    .sort((one, other) => one.order - other.order);
  await rig.start({ backend: { timeout: '1s', max_backoff: '200ms' } });
  rig.backend.answer = () => (random() < 0.7 ? left.pop()?.fault() : undefined);
  await eventually(() => assert.equal(left.length, 0), 180_000);
  return rig.finish();
}

export async function refusedSeries({ isQuick }: Plan) {
  const rig = await Rig.create();
  const isBad = ({ name, labels }) => name === METRIC && labels.dataid === String(DATAIDS[0]) && labels.slot === '7';
  // A backend knows a series by all its labels, which differ with the protocol.
  const isRefused = (sample) => isBad(sample) && sample.labels.job === 'soak';
  const refused = new Set<number>();
  rig.backend.answer = ({ samples }) => {
    const bad = samples().filter(isRefused);
    for (const { value } of bad) refused.add(value);
    return bad.length > 0 ? { status: 400, body: 'bad series' } : undefined;
  };
  await rig.start({}, { pauseMs: 50 });
  await rig.progress(isQuick ? 10 : 300);
  await rig.settle();
  assert.ok(refused.size > 0);
  return rig.finish({ dropped: { refused: refused.size }, lost: refused.size });
}

/** The backend is down for as many samples as an hour brings at 1,000 a second. */
export async function outage() {
  const rig = await Rig.create({ samplesPerRequest: 1000 });
  rig.backend.down();
  await rig.start({}, { pauseMs: 0 });
  await rig.progress(3600 / DATAIDS.length, 600_000);
  for (const load of rig.loads) load.pauseMs = 1000;
  await rig.backend.up();
  return rig.finish({ timeoutMs: 600_000 });
}

/** The backend hangs on more tenants than it has request slots, some of them with large records. */
export async function largeBacklogs() {
  const rig = await Rig.create();
  const [large, small] = [dataidsFrom(2000, 24), dataidsFrom(3000, 100)];
  let hung = 0;
  rig.backend.answer = ({ dataid }) => (dataid >= large[0] && ++hung ? never() : undefined);
  const tenants = [...large, ...small].map((dataid) => tenant(dataid));
  await rig.start({ tenants, backend: { timeout: '5s' } });

  const body = BODIES['OTLP: bare points'](6 * 2 ** 20);
  for (const dataid of large) assert.equal((await post(rig.collector, body, dataid)).status, 200);
  for (const dataid of small) assert.ok((await pushMetrics(rig.collector, [gauge('m', [point(1)])], { dataid })).ok);
  await eventually(() => assert.ok(hung > 3 * small.length), 120_000);
  await rig.delivery();
  rig.backend.answer = () => undefined;
  return rig.finish({ timeoutMs: 300_000 });
}
