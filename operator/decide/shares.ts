/** Divides the room in the ConfigMaps among namespaces, so that none can shut the others out. */
import { stalled, type Problem } from './resource.ts';

const KIB = 1024;

/** Of a ConfigMap's 1,024 KiB, 192 are kept for the largest defaults policy and 64 for small changes. */
const SHARED_BYTES = 768 * KIB;
const RESERVE_BYTES = 64 * KIB;
const SMALL_CHANGE_BYTES = 2 * KIB;

export class Shares {
  readonly #used = new Map<string, number>();
  #total = 0;

  add(namespace: string, bytes: number): void {
    this.#used.set(namespace, this.#usedBy(namespace) + bytes);
    this.#total += bytes;
  }

  fits(namespace: string, moreBytes: number): boolean {
    return moreBytes <= 0 || this.#usedBy(namespace) + moreBytes <= this.#shareOf(namespace);
  }

  /** For a new block or token, which must not wait for room. No namespace gets more than half of the reserve. */
  fitsReserve(namespace: string, moreBytes: number): boolean {
    return (
      moreBytes <= SMALL_CHANGE_BYTES &&
      this.#usedBy(namespace) + moreBytes <= (SHARED_BYTES + RESERVE_BYTES) / 2 &&
      this.#total + moreBytes <= SHARED_BYTES + RESERVE_BYTES
    );
  }

  #usedBy(namespace: string): number {
    return this.#used.get(namespace) ?? 0;
  }

  /** Half of what the others leave, so there is always room for a newcomer, and nothing to configure. */
  #shareOf(namespace: string): number {
    return (SHARED_BYTES - (this.#total - this.#usedBy(namespace))) / 2;
  }
}

/** It gives no figure that moves with other policies, since each move would be a write to status. */
export function shareExceeded(namespace: string, bytes: number, kind: 'policy' | 'rule' = 'policy'): Problem {
  const size = `This ${kind} needs ${Math.ceil(bytes / KIB)} KiB of the collectors' ConfigMap`;
  const advice = 'shorten its lists of globs, or delete other policies or rules';
  return stalled('ShareExceeded', `${size}, more than is left of namespace ${namespace}'s share; ${advice}`);
}
