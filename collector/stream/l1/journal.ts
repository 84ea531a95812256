import type { Position } from '../../spool/position.ts';
import { StateFile } from '../state-file.ts';

interface Entry {
  /** Everything before this is kept. */
  kept: Position;
  /** Where each range after it ends, in order. */
  cuts: number[];
}

/** The ranges that may have been sent but are not known to be kept, so that a replay cuts the spool in the same places. */
export class Journal {
  readonly #file: StateFile<Record<number, Entry>>;
  readonly #entries: Record<number, Entry>;
  #isSaved = true;

  constructor(dataDir: string, spool: string) {
    this.#file = new StateFile(dataDir, 'ranges', spool);
    this.#entries = this.#file.read() ?? {};
  }

  /** Where to start again. After a power cut the spool's cursor may be behind; after a purge it is ahead. */
  resume(dataid: number, cursor: Position): Position {
    this.keep(dataid, cursor);
    return this.#entries[dataid]!.kept;
  }

  /** The end of the range that starts at `sequence`, if it has been cut before. */
  cutAfter(dataid: number, sequence: number): number | undefined {
    return this.#entries[dataid]!.cuts.find((cut) => cut > sequence);
  }

  cut(dataid: number, until: number): void {
    this.#entries[dataid]!.cuts.push(until);
    this.#isSaved = false;
  }

  keep(dataid: number, position: Position): void {
    const { kept = position, cuts = [] } = this.#entries[dataid] ?? {};
    if (position.sequence < kept.sequence) return;
    const { sequence, samples } = position;
    this.#entries[dataid] = { kept: { sequence, samples }, cuts: cuts.filter((cut) => cut > sequence) };
  }

  /** Call before sending. */
  save(): void {
    if (!this.#isSaved) this.#file.write(this.#entries);
    this.#isSaved = true;
  }
}
