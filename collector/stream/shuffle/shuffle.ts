/** The seam between the collector that spooled a sample and the one that owns its row. */

export interface Envelope {
  partition: number;
  /** Opaque, and never changed after it is handed over. */
  bytes: Buffer;
}

/** One unbroken spell of sending. */
export interface Link {
  /** From 1 to `SHARDS`. Series of shard `s` go to partition `s % partitions`. */
  readonly partitions: number;
  /**
   * Resolves when more may be sent; calls do not overlap. `kept` resolves once these messages, and all before them,
   * would outlive this process. After either rejects, everything that was not kept is sent again, from a new `open`.
   *
   * An owner drops what is not newer than the last message that it has from a spool and DataID. So repeats are
   * harmless, but a message must never reach a partition unless all before it for that partition have.
   */
  send(envelopes: readonly Envelope[]): Promise<{ kept: Promise<void> }>;
}

/** Carries messages from every collector's L1 to the `Owner` that has claimed their partition. */
export interface Shuffle {
  /** Called before each pass over the spool, even an idle one. Gives the same link for as long as it is unbroken. */
  open(): Promise<Link>;
  /** Called after the last round has been written. */
  close(): Promise<void>;
}
