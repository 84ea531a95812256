import { IdColumn } from '../../batch/columns.ts';
import { Shortlist } from '../rules/shortlist.ts';
import { usedByAny, type UsedPoints } from '../rules/used.ts';
import type { Input, Merger } from './merger.ts';

/** For each merger, the points of the record at hand. All dealers share these, as one works at a time. */
const hands: IdColumn[] = [];

/** Gives each rule of one source only those of a record's points that it may match. */
export class Dealer {
  readonly #mergers: readonly Merger[];
  readonly #shortlist: Shortlist;
  readonly #dropped: UsedPoints | undefined;

  constructor(mergers: readonly Merger[]) {
    this.#mergers = mergers;
    this.#shortlist = new Shortlist(mergers.map(({ router }) => router.match));
    const dropping = mergers.filter(({ rule }) => rule.drop_raw).map(({ router }) => router);
    this.#dropped = dropping.length > 0 ? usedByAny(dropping) : undefined;
    while (hands.length < mergers.length) hands.push(new IdColumn());
  }

  deal(input: Input): void {
    const { hashes } = input;
    const [mergers, shortlist] = [this.#mergers, this.#shortlist];
    for (let place = 0; place < mergers.length; place++) hands[place]!.clear();
    shortlist.open(hashes);
    for (let point = 0; point < hashes.batch.pointSet.length; point++) {
      const places = shortlist.placesFor(point);
      for (let at = 0; at < places.length; at++) hands[places[at]!]!.push(point);
    }
    mergers.forEach((merger, place) => {
      if (hands[place]!.length === 0) return;
      // A delta that is dropped must not come back as a running total.
      merger.add(input, hands[place]!, merger.rule.function === 'totals' ? this.#dropped?.(hashes) : undefined);
    });
  }
}
