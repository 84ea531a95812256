/** About a millisecond of decoding. */
const BYTES_PER_TURN = 256 * 1024;
/** What a request costs besides its body. */
const REQUEST_BYTES = 8 * 1024;

interface Account {
  debtBytes: number;
  /** Each does its work, and returns how many bytes that came to. */
  readonly waiting: (() => number)[];
}

/**
 * Gives each sender the same share of each turn of the event loop. Otherwise one with hundreds of bodies ready would
 * have them all decoded before another's next request was read. A large body is paid for in later turns.
 *
 * Work always waits until the turn's sockets have been read. Small requests are then decoded one after another, with
 * the code still in the processor's cache, which takes a third off their cost.
 */
export class Pacer {
  readonly #accounts = new Map<string, Account>();

  /** Runs `work` in its sender's turn. It must not throw. */
  run(owner: string, work: () => number): void {
    const known = this.#accounts.get(owner);
    if (known !== undefined) return void known.waiting.push(work);
    const account = { debtBytes: 0, waiting: [work] };
    this.#accounts.set(owner, account);
    // A callback for each sender, so that what one has unpacked is decoded and let go before the next unpacks.
    setImmediate(this.#takeTurn, owner, account);
  }

  readonly #takeTurn = (owner: string, account: Account): void => {
    const { waiting } = account;
    while (account.debtBytes < BYTES_PER_TURN && waiting.length > 0)
      account.debtBytes += REQUEST_BYTES + waiting.shift()!();
    account.debtBytes -= BYTES_PER_TURN;
    if (account.debtBytes > 0 || waiting.length > 0) setImmediate(this.#takeTurn, owner, account);
    else this.#accounts.delete(owner);
  };
}
