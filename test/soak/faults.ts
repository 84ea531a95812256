import { hash } from 'node:crypto';
import { backendFaults, largeBacklogs, outage, refusedSeries } from './faults/backend.ts';
import { churn } from './faults/churn.ts';
import { clockSteps } from './faults/clock.ts';
import { idleConnections, slowBodies } from './faults/connections.ts';
import { damagedSpool, kills, secondProcess } from './faults/crashes.ts';
import { goneDatabase, lockedDatabase } from './faults/database.ts';
import { fileSizeLimit, fullDisk, readOnlyDisk } from './faults/disk.ts';
import { flood, hostileBodies, largestBodies } from './faults/senders.ts';
import type { Plan } from './rig.ts';

/** These have a short form too. */
export const QUICK_FAULTS = {
  kills,
  damagedSpool,
  secondProcess,
  fileSizeLimit,
  clockSteps,
  backendFaults,
  refusedSeries,
  lockedDatabase,
  hostileBodies,
  slowBodies,
  idleConnections,
  flood,
};

export const LONG_FAULTS = { fullDisk, readOnlyDisk, goneDatabase, outage, largeBacklogs, largestBodies, churn };

export function planFor(seed: number, isQuick: boolean): Plan {
  let drawn = 0;
  return { isQuick, random: () => hash('sha256', `${seed} ${drawn++}`, 'buffer').readUInt32LE() / 2 ** 32 };
}
