/** What a process has used, as the kernel counts it: all threads, user and system time. */
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

const TICKS_PER_SECOND = 100;
const ps = (field: string, pid: number) =>
  execFileSync('ps', ['-o', `${field}=`, '-p', String(pid)], { encoding: 'utf8' });

export function cpuSeconds(pid: number): number {
  if (process.platform !== 'linux')
    return ps('time', pid)
      .split(':')
      .reduce((total, part) => total * 60 + Number(part), 0);
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
  return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
}

/** The peak so far on Linux; elsewhere, the size now. */
export function peakRssMiB(pid: number): number {
  if (process.platform !== 'linux') return Number(ps('rss', pid)) / 1024;
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
}
