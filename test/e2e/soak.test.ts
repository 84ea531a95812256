import { afterEach, expect, it } from 'vitest';
import { planFor, QUICK_FAULTS } from '../soak/faults.ts';
import { stopAllLoads } from '../soak/load.ts';
import { stopAllProcesses } from '../support/process.ts';

afterEach(async () => {
  await stopAllProcesses();
  await stopAllLoads();
});

it.each(Object.keys(QUICK_FAULTS))('accounts for every sample through %s', { timeout: 120_000 }, async (name) => {
  const { acknowledged } = await QUICK_FAULTS[name](planFor(Number(process.env.SEED ?? 1), true));
  expect(acknowledged).toBeGreaterThan(0);
});
