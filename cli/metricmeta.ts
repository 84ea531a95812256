#!/usr/bin/env node
// An old Node must be able to parse this file, so it imports nothing up front and has no top-level await.
const OLDEST_NODE = 26;

function fail(message: string): void {
  process.stderr.write(`metricmeta: ${message.replace(/\s*\n\s*/g, ' ')}\n`, () => process.exit(1));
}

if (parseInt(process.versions.node, 10) < OLDEST_NODE) {
  fail(`Node.js ${OLDEST_NODE} or newer is needed, and this is ${process.version} (${process.execPath})`);
} else {
  import('./program.ts')
    .then((program) => program.run(process.argv.slice(2)))
    .catch((error: unknown) => fail(error instanceof Error ? error.message : String(error)));
}
