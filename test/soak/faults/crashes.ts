import assert from 'node:assert/strict';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { listSegments, logDirOf } from '../../../collector/spool/layout.ts';
import { SpoolReader } from '../../../collector/spool/reader.ts';
import { RecordKind } from '../../../collector/spool/record.ts';
import { Process } from '../../support/process.ts';
import { DATAIDS, Rig, type Plan } from '../rig.ts';

export async function kills({ isQuick, random }: Plan) {
  const rig = await Rig.create();
  // A slow backend puts some of the kills between a request and its answer.
  rig.backend.answer = () => sleep(random() * 100);
  await rig.start({}, { pauseMs: 0 });
  for (let kill = 0; kill < (isQuick ? 2 : 20); kill++) {
    await sleep(random() * (isQuick ? 400 : 1500));
    await rig.crash();
    await rig.progress(1);
  }
  return rig.finish();
}

/** One tenant's log gets a flipped byte, and the other's a torn tail. Only the record with that byte may be lost. */
export async function damagedSpool({ isQuick, random }: Plan) {
  const rig = await Rig.create();
  const [flipped, torn] = DATAIDS.map((dataid) => logDirOf(rig.collector.dataDir, dataid));
  const pick = (count: number) => Math.floor(random() * count);
  rig.backend.down();
  await rig.start();

  const rounds = isQuick ? 1 : 8;
  for (let round = 0; round < rounds; round++) {
    await rig.progress(10);
    await rig.crash(() => {
      const { path, start } = listSegments(flipped).at(-1);
      const records = new SpoolReader().read(flipped, { from: start, until: Infinity });
      // The last ones may not have been acknowledged.
      const victims = records.slice(0, -3).filter(({ kind }) => kind === RecordKind.Metrics);
      const { next, payload } = victims[pick(victims.length)];
      const bytes = readFileSync(path);
      bytes[next.bookmark.offset - 1 - pick(payload.length)] ^= 1 << pick(8);
      writeFileSync(path, bytes);

      const last = listSegments(torn).at(-1).path;
      appendFileSync(last, readFileSync(last).subarray(0, 1 + pick(500)));
    });
  }
  await rig.backend.up();
  const lost = rounds * rig.ledger.samplesPerRequest;
  return rig.finish({ dropped: { corrupt: lost }, lost });
}

export async function secondProcess() {
  const rig = await Rig.create();
  await rig.start();
  const second = new Process(...rig.collector.command());
  assert.equal(await second.exited, 1);
  assert.match(second.output, /is in use by another collector/);
  await rig.progress();
  return rig.finish();
}
