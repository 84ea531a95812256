import type { StoreClient } from './store-client.ts';
import type { SweepProgress } from './store/expiry.ts';

/** Deletes what has expired, in steps so short that reads and writes hardly wait. Collectors may do so together. */
export async function sweep(store: StoreClient): Promise<void> {
  const horizon = store.horizon();
  for (const dataid of await store.call('tenantsToSweep', horizon)) {
    let progress: SweepProgress | undefined;
    do progress = await store.call('expireSome', dataid, horizon, progress);
    while (progress !== undefined);
    for (const segment of await store.call('segmentsOf', dataid)) await store.call('compactSegment', segment, horizon);
  }
  while (await store.call('shrinkSome'));
}
