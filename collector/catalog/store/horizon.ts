/** The present, and how far back from it each window reaches. The store has no clock or config of its own. */
export interface Horizon {
  nowMs: number;
  /** An entry last seen before this has expired. */
  keptSinceMs: number;
  /** An entry last seen before this is in no conflict. */
  contestedSinceMs: number;
  /** An entry last seen before this is not announced. */
  liveSinceMs: number;
}
