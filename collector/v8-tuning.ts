import { setFlagsFromString } from 'node:v8';

const FLAGS = [
  // The hot path makes almost no garbage, so a young generation that grew to its default 128 MiB would only take memory.
  '--semi-space-growth-factor=1',
  // So little survives that waking other threads costs more than they save.
  '--no-parallel-scavenge',
  '--no-concurrent-array-buffer-sweeping',
  '--no-minor-gc-task',
  // By default the old generation may quadruple between collections.
  '--heap-growing-percent=40',
  // The scanners and the encoder are many small functions, which are a quarter faster when compiled as one.
  '--max-inlined-bytecode-size=1000',
  '--max-inlined-bytecode-size-cumulative=5000',
  '--max-inlined-bytecode-size-absolute=20000',
];

/** Call before loading the collector. V8 reads each of these when it needs it, so they work after start-up. */
export function tuneV8(): void {
  for (const flag of FLAGS) setFlagsFromString(flag);
}
