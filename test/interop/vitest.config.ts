import { defineConfig } from 'vitest/config';

/** Senders in other languages. Their first run downloads and builds them, so they are not part of `make test`. */
export default defineConfig({
  test: {
    include: ['test/interop/**/*.test.ts'],
    setupFiles: ['test/support/setup.ts'],
    maxWorkers: 2,
    testTimeout: 600_000,
    hookTimeout: 600_000,
  },
});
