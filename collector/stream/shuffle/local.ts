import type { Owner } from '../l2/owner.ts';
import type { Partition } from '../l2/partition.ts';
import { IN_PROCESS } from '../store/partitions.ts';
import type { Link, Shuffle } from './shuffle.ts';

/** The shuffle of a single collector. A message is kept only once its rows are written; until then the spool has it. */
export class LocalShuffle implements Shuffle {
  readonly #owner: Owner;
  #open: { partition: Partition; link: Link } | undefined;

  constructor(owner: Owner) {
    this.#owner = owner;
  }

  async open(): Promise<Link> {
    if (this.#open === undefined || this.#open.partition.isOver) {
      const partition = await this.#owner.claim(IN_PROCESS);
      const send: Link['send'] = async (envelopes) => {
        await partition.receive(envelopes.map(({ bytes }) => bytes));
        return { kept: partition.written() };
      };
      this.#open = { partition, link: { partitions: 1, send } };
    }
    return this.#open.link;
  }

  async close(): Promise<void> {
    this.#open?.partition.release();
  }
}
