import { statfsSync } from 'node:fs';

/**
 * The spool leaves this much free, or a quarter of a small disk. The roll-ups need room to commit what they have read,
 * and until they do, the spool can delete nothing.
 */
const RESERVE_BYTES = 64 * 1024 * 1024;

/** How much more the spool may write to the disk under `dir`; negative if the reserve is in use. */
export function spareDiskBytes(dir: string): number {
  try {
    const { bsize, blocks, bavail } = statfsSync(dir);
    // Some network file systems report no size.
    return blocks === 0 ? Infinity : bsize * bavail - Math.min(RESERVE_BYTES, (bsize * blocks) / 4);
  } catch {
    // The next write says what is wrong.
    return Infinity;
  }
}
