import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { describe, it } from 'vitest';
import { Collector, tenant } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { MODEL_RULES, RollupModel } from '../support/rollup-model.ts';
import { caughtUp } from '../support/rollups.ts';
import { Sink } from '../support/sink.ts';
import { bothStores } from '../support/stores.ts';

const KILLS = Number(process.env.MODEL_KILLS ?? 6);

describe.each(bothStores())('roll-ups on $engine', ({ create, server }) => {
  it('equal the plain sum, though the process is killed at random moments', { timeout: KILLS * 30_000 }, async () => {
    const sink = await Sink.start();
    const collector = await Collector.start({
      store: (await create()).store,
      tenants: [tenant(1001, { deltas: 'cumulative' })],
      remote_write: [sink.backend()],
      stream: { flush_interval: '10ms', persist_interval: '40ms' },
      rollups: MODEL_RULES,
    });
    const model = new RollupModel();
    const sendUntilKilled = async () => {
      while (await model.send(collector)) await sleep(3);
    };

    for (const [kill, delayMs] of (await fc.sample(fc.noBias(fc.nat(300)), { numRuns: KILLS })).entries()) {
      const sending = sendUntilKilled();
      // Some kills fall in the replay after a start, and the others among ordinary rounds.
      if (kill % 3 !== 2) {
        await eventually(async () => assert.ok((await collector.metric('metricmeta_rollup_written_rows_total')) > 0));
      }
      if (kill === 1 && server)
        await server()
          .stop()
          .then(() => server().resume());
      await sleep(delayMs);
      await collector.stop('SIGKILL');
      await sending;
      await collector.restart();
    }

    await caughtUp(collector);
    const kept = await model.verify(collector);
    assert.ok(kept.length > KILLS, `only ${kept.length} requests were kept`);

    const totals = new Map<string, number>();
    for (const { group, pod, value } of kept.flatMap(({ hits }) => hits)) {
      totals.set(group + pod, (totals.get(group + pod) ?? 0) + value);
    }
    await eventually(() => {
      const sent = sink.samples.filter(({ name }) => name === 'hits').sort((a, b) => a.timeMs - b.timeMs);
      assert.deepEqual(new Map(sent.map(({ labels, value }) => [labels.group + labels.pod, value])), totals);
    });
    await collector.stop();
  });
});
