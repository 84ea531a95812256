import { spawnSync } from 'node:child_process';
import { METRICMETA } from './process.ts';

/** Runs the built command to its end. */
export function metricmeta(args: string[], { nodeArgs = [], script = METRICMETA, ...options } = {}) {
  const command = [...nodeArgs, script, ...args];
  const { status, stdout, stderr } = spawnSync(process.execPath, command, { encoding: 'utf8', ...options });
  return { status, stdout, stderr };
}
