/** Runs every fault in its long form, or those whose names are given. SEED=n picks other moments and bytes. */
import { stopAllProcesses } from '../support/process.ts';
import { removeScratch } from '../support/scratch.ts';
import { LONG_FAULTS, planFor, QUICK_FAULTS } from './faults.ts';
import { stopAllLoads } from './load.ts';

const faults = { ...QUICK_FAULTS, ...LONG_FAULTS };
const all = Object.keys(faults);
const wanted = process.argv.length > 2 ? process.argv.slice(2) : all;
const unknown = wanted.find((name) => !all.includes(name));
if (unknown !== undefined) throw new Error(`there is no fault ${unknown}; there are ${all.join(', ')}`);

const seed = Number(process.env.SEED ?? 1);
const failed = [];
for (const name of wanted) {
  const startedMs = performance.now();
  try {
    const report = await faults[name](planFor(seed, false));
    console.log(`ok    ${name}, ${Math.round((performance.now() - startedMs) / 1000)} s: ${JSON.stringify(report)}`);
  } catch (error) {
    failed.push(name);
    console.log(`FAIL  ${name}, seed ${seed}:`, error);
  }
  await stopAllLoads();
  await stopAllProcesses();
  removeScratch();
}
console.log(failed.length === 0 ? `all ${wanted.length} passed` : `failed: ${failed.join(', ')}`);
process.exit(failed.length === 0 ? 0 : 1);
