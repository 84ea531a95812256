import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { it } from 'vitest';
import { tenant } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { groupRig } from '../support/kafka-group.ts';
import { MODEL_RULES, RollupModel } from '../support/rollup-model.ts';
import { Sink } from '../support/sink.ts';

const ROUNDS = Number(process.env.MODEL_ROUNDS ?? 1);
const rig = groupRig();

it(
  'equals the plain sum while collectors, broker and database come and go',
  { timeout: ROUNDS * 300_000 },
  async () => {
    const sink = await Sink.start();
    const config = await rig.config({
      tenants: [tenant(1001, { deltas: 'cumulative' })],
      remote_write: [sink.backend()],
      stream: { flush_interval: '50ms', persist_interval: '300ms' },
      rollups: MODEL_RULES,
    });
    const all = await rig.start(config, 3);
    const [steady] = all;
    const balanced = new Set(all);
    const settled = () => rig.kafka.members(config.kafka.topic, all.length);
    const dice = await fc.sample(fc.noBias(fc.nat(999)), { numRuns: 5000 });
    let throws = 0;
    const roll = () => dice[throws++ % dice.length];
    const anyOf = (items) => items[roll() % items.length];

    const model = new RollupModel();
    let isSending = true;
    const sending = (async () => {
      for (; isSending; await sleep(40)) {
        const collector = anyOf([...balanced]);
        await model.send(collector, { withCounters: collector === steady });
      }
    })();
    const acknowledged = () => model.requests.filter(({ isAcknowledged }) => isAcknowledged).length;
    const moreIsAccepted = (before = acknowledged()) => eventually(() => assert.ok(acknowledged() > before + 10));

    const faults = {
      async kill() {
        await anyOf(all).restart();
      },
      async pause() {
        const victim = anyOf(all);
        balanced.delete(victim);
        await sleep(100);
        victim.process.child.kill('SIGSTOP');
        await rig.kafka.members(config.kafka.topic, all.length - 1);
        await sleep(1000);
        victim.process.child.kill('SIGCONT');
        balanced.add(victim);
      },
      async addAndRemove() {
        const [added] = await rig.start(config);
        all.push(added);
        balanced.add(added);
        await settled();
        await moreIsAccepted();
        const [removed] = all.splice(1 + (roll() % 3), 1);
        balanced.delete(removed);
        // Its volume goes with it, so it must have sent all that it has.
        await eventually(async () => assert.equal(await removed.metric('metricmeta_rollup_lag_seconds'), 0), 60_000);
        assert.equal(await removed.stop('SIGTERM'), 0);
      },
      async restartBroker() {
        await rig.kafka.stop();
        await moreIsAccepted();
        await rig.kafka.resume();
      },
      async restartDatabase() {
        await rig.postgres.stop();
        await moreIsAccepted();
        await rig.postgres.resume();
      },
    };

    await settled();
    for (let round = 0; round < ROUNDS; round++) {
      const order = [...Object.values(faults), faults.kill].map((fault) => [roll(), fault]).sort(([a], [b]) => a - b);
      for (const [delayMs, fault] of order) {
        await sleep(delayMs);
        await fault();
        if (fault !== faults.restartDatabase) await settled();
      }
    }
    await moreIsAccepted();
    isSending = false;
    await sending;

    // Rows are checked only once, when the group says that they are complete, so this tests its word too.
    const endedMs = Date.now();
    await eventually(async () => {
      const askedMs = Date.now();
      assert.ok(askedMs - 1000 * (await steady.metric('metricmeta_kafka_lag_seconds')) > endedMs);
    }, 90_000);
    const kept = await model.verify(anyOf(all));
    assert.ok(kept.length > 100, `only ${kept.length} requests were kept`);

    const totals = new Map<string, number>();
    for (const { group, pod, value } of kept.flatMap(({ hits }) => hits)) {
      totals.set(group + pod, (totals.get(group + pod) ?? 0) + value);
    }
    await eventually(() => {
      const sent = sink.samples.filter(({ name }) => name === 'hits').sort((a, b) => a.timeMs - b.timeMs);
      assert.deepEqual(new Map(sent.map(({ labels, value }) => [labels.group + labels.pod, value])), totals);
    });
    for (const collector of all) assert.equal(await collector.metric('metricmeta_kafka_losses_total'), 0);
  },
);
