import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Pacer } from '../pacer.ts';

/** A byte of Tars gives about this many times the samples of a byte of OTLP. */
const COST_PER_BYTE = 8;

/** The frames that wait for their senders' turns. They outlive their connections, so a stop must wait for them. */
export class Turns {
  readonly #pacer: Pacer;
  #waiting = 0;

  constructor(pacer: Pacer) {
    this.#pacer = pacer;
  }

  /** `runFrame` returns the frame's length, and must not throw. */
  run(owner: string, runFrame: () => number): void {
    this.#waiting++;
    this.#pacer.run(owner, () => {
      this.#waiting--;
      return COST_PER_BYTE * runFrame();
    });
  }

  async allTaken(): Promise<void> {
    // A connection asks for its next turn only after the last, so the count is true only between turns.
    do await nextTurn();
    while (this.#waiting > 0);
  }
}
