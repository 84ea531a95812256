import { avalanche, Hash } from '../wire/hash.ts';
import { NONE, type Batch } from './batch.ts';

/** Hashes series by their labels' bytes, so that equal series hash alike in any Batch of this process. */
export class SeriesHasher {
  readonly #batch: Batch;
  readonly #hash = new Hash();
  // 0 means "not worked out yet".
  readonly #ofLabel: Int32Array;
  readonly #ofSet: Int32Array;

  constructor(batch: Batch) {
    this.#batch = batch;
    this.#ofLabel = new Int32Array(batch.textStart.length);
    this.#ofSet = new Int32Array(batch.setStart.length);
  }

  /** One hash for all the series that a point expands to. */
  ofPoint(point: number): number {
    const { pointSet, pointFamily, familyName } = this.#batch;
    return this.ofSeries(pointSet[point]!, familyName[pointFamily[point]!]!, NONE);
  }

  ofSeries(set: number, nameLabel: number, boundLabel: number): number {
    const { setStart, setLabels } = this.#batch;
    if (this.#ofSet[set] === 0) {
      for (let at = setStart[set]!; at < setStart[set + 1]!; at++) this.#ofSet[set]! += this.#label(setLabels[at]!);
    }
    return avalanche(this.#ofSet[set]! + this.#label(nameLabel) + (boundLabel === NONE ? 0 : this.#label(boundLabel)));
  }

  #label(label: number): number {
    const { text, textStart } = this.#batch;
    return (this.#ofLabel[label] ||= avalanche(
      this.#hash.reset().addBytes(text, textStart[label]!, textStart[label + 1]!).low,
    ));
  }
}
