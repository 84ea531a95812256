import { Counter, type Registry } from 'prom-client';

/** What became of the samples that a reader has passed. */
export interface Outcome {
  delivered?: number;
  /** Refused when sent again, after a first attempt that may have succeeded. */
  unconfirmed?: number;
  /** Kept from a backend on purpose, because a roll-up or a running total stands in for them. */
  withheld?: number;
  /** Why the rest were dropped. */
  dropReason: string;
}

/** Per reader and DataID: recovered + accepted = delivered + queued + dropped + unconfirmed. */
export class Ledger {
  readonly #recovered: Counter;
  readonly #delivered: Counter;
  readonly #unconfirmed: Counter;
  readonly #dropped: Counter;

  constructor(registry: Registry) {
    const counter = (state: string, help: string, ...moreLabels: string[]): Counter =>
      new Counter({
        name: `metricmeta_${state}_samples_total`,
        help,
        labelNames: ['reader', 'dataid', ...moreLabels],
        registers: [registry],
      });
    this.#recovered = counter('recovered', 'Samples that were still queued when the collector started.');
    this.#delivered = counter('delivered', 'Samples that the reader confirmed.');
    this.#unconfirmed = counter('unconfirmed', 'Samples refused when resent, which the first attempt may have stored.');
    this.#dropped = counter('dropped', 'Accepted samples that the reader will never get.', 'reason');
  }

  recover(reader: string, dataid: number, samples: number): void {
    if (samples > 0) this.#recovered.inc({ reader, dataid }, samples);
  }

  settle(
    reader: string,
    dataid: number,
    samples: number,
    { delivered = 0, unconfirmed = 0, withheld = 0, dropReason }: Outcome,
  ): void {
    const dropped = samples - delivered - unconfirmed - withheld;
    if (withheld > 0) this.#dropped.inc({ reader, dataid, reason: 'rolled_up' }, withheld);
    if (delivered > 0) this.#delivered.inc({ reader, dataid }, delivered);
    if (unconfirmed > 0) this.#unconfirmed.inc({ reader, dataid }, unconfirmed);
    if (dropped > 0) this.#dropped.inc({ reader, dataid, reason: dropReason }, dropped);
  }
}
