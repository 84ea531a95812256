import type { BatchHashes } from './batch-hashes.ts';
import type { Router } from './router.ts';

/** Tells whether any of these rules uses a point of the open Batch. One that a rule must skip is not used. */
export function usedByAny(routers: readonly Router[], hashes: BatchHashes): (point: number) => boolean {
  const { values, pointValue } = hashes.batch;
  for (const router of routers) router.open(hashes);
  return (point) => {
    for (const router of routers) {
      const route = router.route(point);
      if (route === null || route.skip !== undefined) continue;
      if (router.match.takesPoint(values[pointValue[point]!]!, undefined, point)) return true;
    }
    return false;
  };
}
