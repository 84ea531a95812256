import type { Batch } from '../batch/batch.ts';
import { BatchHashes } from './rules/batch-hashes.ts';
import { Router } from './rules/router.ts';
import type { Rule } from './rules/rule.ts';
import { usedByAny } from './rules/used.ts';

/** Says, as a Batch comes in, which points a roll-up or a running total stands in for. */
export class Withholding {
  readonly #hashes = new BatchHashes();
  readonly #routers = new Map<number, Router[]>();

  constructor(rules: ReadonlyMap<number, Rule[]>) {
    for (const [dataid, own] of rules) {
      const withholding = own.filter((rule) => !rule.suspend && (rule.drop_raw || rule.function === 'totals'));
      const routers = withholding.map((rule) => new Router(rule, { isGrouping: false }));
      if (routers.length > 0) this.#routers.set(dataid, routers);
    }
  }

  of(dataid: number, batch: Batch): ((point: number) => boolean) | undefined {
    const routers = this.#routers.get(dataid);
    return routers && usedByAny(routers, this.#hashes.open(batch));
  }
}
