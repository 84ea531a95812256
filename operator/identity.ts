/** The name under which this process holds the Lease. */
import { randomBytes } from 'node:crypto';

export function identityOf(host: string, pid: number): string {
  return `${host}_${pid}_${randomBytes(4).toString('hex')}`;
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}

/** Whether another holder was a process on this host that has ended. A restarted container has its old process id. */
export function hasDied(identity: string, host: string, pid: number): boolean {
  const [, holderHost, holderPid] = /^(.*)_([1-9]\d*)_[0-9a-f]+$/.exec(identity) ?? [];
  return holderHost === host && (Number(holderPid) === pid || !isRunning(Number(holderPid)));
}
