import type { Settings } from '../settings.ts';
import { claim, type Seat } from '../store/partitions.ts';
import type { Db } from '../store/schema.ts';
import { Partition, type PartitionHost, type RoundReport } from './partition.ts';

export interface OwnerOptions {
  db: () => Promise<Db>;
  settings: Settings;
  onRound: (report: RoundReport) => void;
  /** A claim has ended by failure. */
  onLoss: (error: Error) => void;
  now?: () => number;
}

/** The partitions that this collector owns just now. */
export class Owner implements PartitionHost {
  readonly now: () => number;
  readonly onRound: (report: RoundReport) => void;
  settings: Settings;
  readonly #options: OwnerOptions;
  readonly #partitions = new Map<number, Partition>();

  constructor(options: OwnerOptions) {
    this.#options = options;
    this.settings = options.settings;
    this.now = options.now ?? Date.now;
    this.onRound = options.onRound;
  }

  get seats(): Seat[] {
    return Array.from(this.#partitions.values(), ({ seat }) => seat);
  }

  configure(settings: Settings): void {
    const isHastened =
      settings.persist_interval < this.settings.persist_interval || settings.export_delay < this.settings.export_delay;
    this.settings = settings;
    if (isHastened) for (const partition of this.#partitions.values()) partition.hasten();
  }

  /** Takes a partition over, with empty caches. Whoever had it before can write no more. Throws if the database is down. */
  async claim(seat: Seat): Promise<Partition> {
    const db = await this.#options.db();
    const partition = new Partition(db, seat, await claim(db, seat), this);
    this.#partitions.get(seat.index)?.release();
    this.#partitions.set(seat.index, partition);
    void partition.over.then((cause) => {
      if (this.#partitions.get(seat.index) === partition) this.#partitions.delete(seat.index);
      if (cause !== undefined) this.#options.onLoss(cause);
    });
    return partition;
  }

  inputsOf(dataid: number): number {
    return this.#partitions.values().reduce((sum, partition) => sum + partition.inputsOf(dataid), 0);
  }

  /** Runs a round in every partition. One that fails is reported as a loss. */
  async persist(): Promise<void> {
    await Promise.allSettled(Array.from(this.#partitions.values(), (partition) => partition.persist()));
  }
}
