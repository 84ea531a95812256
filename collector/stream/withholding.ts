import type { Batch } from '../batch/batch.ts';
import { BatchHashes } from './rules/batch-hashes.ts';
import { Router } from './rules/router.ts';
import type { Rule } from './rules/rule.ts';
import { usedByAny, type UsedPoints } from './rules/used.ts';

/** Says, as a Batch comes in, which points a roll-up or a running total stands in for. */
export class Withholding {
  readonly #hashes = new BatchHashes();
  readonly #used = new Map<number, UsedPoints>();

  constructor(rules: ReadonlyMap<number, Rule[]>) {
    for (const [dataid, own] of rules) {
      const withholding = own.filter((rule) => !rule.suspend && (rule.drop_raw || rule.function === 'totals'));
      const routers = withholding.map((rule) => new Router(rule, { isGrouping: false }));
      if (routers.length > 0) this.#used.set(dataid, usedByAny(routers));
    }
  }

  of(dataid: number, batch: Batch): ((point: number) => boolean) | undefined {
    return this.#used.get(dataid)?.(this.#hashes.open(batch));
  }
}
