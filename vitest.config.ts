import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/{unit,e2e}/**/*.test.ts'],
    setupFiles: ['test/support/setup.ts'],
    // Most end-to-end time is spent waiting on other processes, so two cores carry three files.
    maxWorkers: 3,
    testTimeout: 60_000,
    hookTimeout: 120_000,
  },
});
