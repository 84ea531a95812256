import type { Entry } from './entry.ts';
import type { SkipReason } from './stats.ts';

/**
 * Takes note of what one DataID's metrics mean. Fetch it anew for each request: that is when it reads the clock.
 *
 * A fingerprint is `[keyLow, keyHigh, versionLow, versionHigh]`: well-mixed hashes of an entry's key and of its value.
 * Equal keys must give equal key hashes, whichever protocol brought them. The caller may reuse the array.
 */
export interface Observer {
  /** Brings what `count` fingerprints, laid end to end, will be compared with into the processor's cache. */
  prefetch(fingerprints: Int32Array, count: number): void;
  /** Whether there is nothing to learn from this entry for now. Allocates nothing and reads no clock. */
  isSettled(fingerprint: Int32Array): boolean;
  /** For an entry that is not settled. Keeps neither argument. */
  observe(fingerprint: Int32Array, entry: Entry): void;
  /** Counts entries that a receiver could not describe. */
  skip(reason: SkipReason, count: number): void;
}
