/** What ten times the rules cost. The engine runs in this process, so that ingest does not hide its share. */
import assert from 'node:assert/strict';
import { metricsRequest } from '../support/otlp.ts';
import { Rig } from '../support/rollup-rig.ts';
import { rule } from '../support/rollups.ts';
import { gaugePoint, podResource, refillable, times } from './otlp-loads.ts';

const PODS = 20;
const SAMPLES = 1000;
const TURNS = 5;
const REQUESTS_PER_PASS = 200;

/** A sample's number, from 00 to 99, is in its name or its label. Ten rules take a first digit each. */
const digits = (number: number) => String(number).padStart(2, '0');
const share = (index: number, rules: number) => (rules === 10 ? `${index}?` : digits(index));

function requestsOf(metrics: number) {
  const all = times(metrics, (metric) => ({
    name: `queue_${digits(metric)}_depth`,
    gauge: { dataPoints: times(SAMPLES / metrics, (point) => gaugePoint({ shard: digits(point) })) },
  }));
  return times(PODS, (pod) => refillable(metricsRequest(all, podResource(pod))));
}

const CASES = {
  'one rule, by name': {
    metrics: 100,
    fields: (index, rules) => ({ match: { name: `queue_${share(index, rules)}_*` }, by: ['service_name', '__name__'] }),
  },
  'one rule, by label': {
    metrics: 10,
    fields: (index, rules) => ({ match: { labels: { shard: share(index, rules) } }, by: ['service_name', 'shard'] }),
  },
  'every rule': { metrics: 100, isShared: true, fields: () => ({ by: ['service_name'] }) },
};

/** Gives a function that spools input, and then gives the engine's CPU time for each match, up to its written row. */
function trialOf({ metrics, fields, isShared }, rules: number, atEnd) {
  const rollups = times(rules, (index) => rule(`r${index}`, { function: 'sum', ...fields(index, rules) }));
  const rig = new Rig({ rollups }, { atEnd });
  const requests = requestsOf(metrics);
  const passes = isShared ? 1 : 10;
  const matches = passes * REQUESTS_PER_PASS * SAMPLES * (isShared ? rules : 1);
  let round = 0;
  return async (turn: number) => {
    let micros = 0;
    for (let pass = 1; pass <= passes; pass++) {
      for (let at = 0; at < REQUESTS_PER_PASS; at++) await rig.acceptProtobuf(requests[at % PODS](++round));
      const before = process.cpuUsage();
      await (pass < passes ? rig.shuffle() : rig.round());
      const { user, system } = process.cpuUsage(before);
      micros += user + system;
    }
    const matched = Object.values(rig.tallies).reduce((sum, tally) => sum + tally.matched, 0);
    assert.equal(matched, turn * matches);
    return (1000 * micros) / matches;
  };
}

export async function benchRules() {
  const table = {};
  for (const [name, shape] of Object.entries(CASES)) {
    const closers = [];
    const trials = [10, 100].map((rules) => trialOf(shape, rules, (close) => closers.push(close)));
    const best = [Infinity, Infinity];
    for (let turn = 1; turn <= TURNS; turn++) {
      for (const [at, trial] of trials.entries()) best[at] = Math.min(best[at], await trial(turn));
    }
    for (const close of closers) await close();
    const [few, many] = best;
    table[name] = {
      '10 rules': Math.round(few),
      '100 rules': Math.round(many),
      ratio: Number((many / few).toFixed(2)),
    };
  }
  console.log('\nNanoseconds of CPU for each sample and rule that it matches (target: a ratio under 1.3)');
  console.table(table);
}
