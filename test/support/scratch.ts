import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

let root: string | undefined;

/** A new empty folder. All of them go with `removeScratch`, or when the process exits. */
export function scratchDir(name = 'dir'): string {
  root ??= mkdtempSync(join(tmpdir(), 'metricmeta-'));
  return mkdtempSync(join(root, `${name}-`));
}

export function removeScratch() {
  if (root !== undefined) rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  root = undefined;
}

process.on('exit', removeScratch);
