import type { BatchHashes } from './batch-hashes.ts';
import type { Router } from './router.ts';
import { Shortlist } from './shortlist.ts';

/** Gives, for an open Batch, a test of its points. */
export type UsedPoints = (hashes: BatchHashes) => (point: number) => boolean;

/** Tells whether any of these rules uses a point. One that a rule must skip is not used. */
export function usedByAny(routers: readonly Router[]): UsedPoints {
  const shortlist = new Shortlist(routers.map(({ match }) => match));
  return (hashes) => {
    const { values, pointValue } = hashes.batch;
    shortlist.open(hashes);
    for (const router of routers) router.open(hashes);
    return (point) => {
      for (const place of shortlist.placesFor(point)) {
        const router = routers[place]!;
        const route = router.route(point);
        if (route === null || route.skip !== undefined) continue;
        if (router.match.takesPoint(values[pointValue[point]!]!, undefined, point)) return true;
      }
      return false;
    };
  };
}
