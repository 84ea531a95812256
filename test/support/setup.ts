import * as fc from 'fast-check';
import { afterAll } from 'vitest';
import { stopAllProcesses } from './process.ts';
import { removeScratch } from './scratch.ts';

// A fixed seed keeps runs alike; SEED=n explores other inputs.
fc.configureGlobal({ seed: Number(process.env.SEED ?? 1) });

afterAll(async () => {
  await stopAllProcesses();
  removeScratch();
});
