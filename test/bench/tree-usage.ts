import { spawnSync } from 'node:child_process';
import { cpuSeconds } from './usage.ts';

/** A process and its living children, such as PostgreSQL's. */
export function treeCpuSeconds(pid: number): number {
  const children = spawnSync('pgrep', ['-P', String(pid)], { encoding: 'utf8' }).stdout.match(/\d+/g) ?? [];
  let seconds = cpuSeconds(pid);
  for (const child of children) {
    try {
      seconds += cpuSeconds(Number(child));
    } catch {
      // It has just ended.
    }
  }
  return seconds;
}
