import assert from 'node:assert/strict';
import { tokenOf } from '../../support/collector.ts';
import { BODIES, bombs, post } from '../bodies.ts';
import { startFlood } from '../flooder.ts';
import { Rig, ROGUE, type Plan } from '../rig.ts';

const MiB = 2 ** 20;
const FLOODING_CONNECTIONS = 256;
/** Were bodies decoded as they come, a calm tenant would wait for all of the flood's, which takes several times this. */
const MAX_EXTRA_P99_MS = 50;

function p99Ms(rig: Rig, skipped: number) {
  const sorted = rig.loads[0].latenciesMs.slice(skipped).sort((left, right) => left - right);
  return Math.round(sorted[Math.floor(0.99 * sorted.length)]);
}

/** Bombs, deep nesting and a million labels are each refused with the name of their limit. */
export async function hostileBodies({ isQuick }: Plan) {
  const rig = await Rig.create();
  await rig.start();
  const cases = [
    ...bombs().map((bomb) => [bomb, 'max_body_bytes']),
    ...['OTLP: deep nesting', 'JSON: deep nesting'].map((name) => [BODIES[name](MiB), 'max_nesting']),
    ...['OTLP: millions of labels on a point', 'text: millions of labels'].map((name) => [
      BODIES[name]((isQuick ? 1 : 16) * MiB),
      'max_labels',
    ]),
  ];
  for (let round = 0; round < (isQuick ? 1 : 5); round++) {
    const send = async ([body, limit]) =>
      assert.match((await post(rig.collector, body, ROGUE)).text, new RegExp(limit));
    await Promise.all(cases.map(send));
    await rig.progress();
  }
  return rig.finish();
}

/** Each body at 64 MiB, and then at two thirds of that for as long as it is too large, on a collector of its own. */
export async function largestBodies() {
  let worst = { peakMiB: 0 };
  for (const [name, make] of Object.entries(BODIES)) {
    const rig = await Rig.create();
    const rules = ['spans', 'logs'].map((source) => ({ name: source, dataid: ROGUE, source }));
    await rig.start({ rules }, { pauseMs: 200 });
    let [bytes, answer] = [64 * MiB, undefined];
    for (; (answer = await post(rig.collector, make(bytes), ROGUE)).isTooLarge && bytes > MiB; bytes *= 2 / 3);
    assert.ok(answer.status < 429, `${name}: ${answer.text}`);
    const report = await rig.finish({ timeoutMs: 300_000 }).catch((cause) => assert.fail(`${name}: ${cause}`));
    console.log(`      ${name}: ${answer.status} at ${Math.round(bytes / MiB)} MiB, peak ${report.peakMiB} MiB`);
    if (report.peakMiB > worst.peakMiB) worst = { body: name, ...report };
  }
  return worst;
}

/** One tenant sends as fast as it can while the backend refuses it, until its share of the spool is full. */
export async function flood({ isQuick }: Plan) {
  const rig = await Rig.create();
  rig.backend.answer = ({ dataid }) => (isFlooding && dataid === ROGUE ? { status: 429 } : undefined);
  let isFlooding = true;
  const backend = { max_backoff: '200ms' };
  await rig.start({ backend, spool: { max_bytes: isQuick ? '8MiB' : '256MiB' } });
  await rig.progress(isQuick ? 1 : 400);
  const [calmMs, calmRequests] = [p99Ms(rig, isQuick ? 0 : 100), rig.loads[0].latenciesMs.length];

  const request = BODIES['OTLP: a series a point'](64 * 1024);
  const headers = { ...request.headers, authorization: `Bearer ${tokenOf(ROGUE)}` };
  const endFlood = startFlood(rig.collector.url, { ...request, headers }, isQuick ? 8 : FLOODING_CONNECTIONS);
  try {
    await rig.sees('rejected_samples_total', { dataid: ROGUE, reason: 'spool_full' });
    await rig.progress(isQuick ? 10 : 300);
    await rig.delivery();
  } finally {
    isFlooding = false;
    await endFlood();
  }
  const floodedMs = p99Ms(rig, calmRequests);
  assert.equal(rig.ledger.requests('refused').length, 0, 'another tenant was refused');
  if (!isQuick) assert.ok(floodedMs <= calmMs + MAX_EXTRA_P99_MS, `P99 went from ${calmMs} to ${floodedMs} ms`);
  return { ...(await rig.finish({ timeoutMs: 300_000 })), p99Ms: { calm: calmMs, flooded: floodedMs } };
}
