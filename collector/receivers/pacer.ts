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
 */
export class Pacer {
  readonly #accounts = new Map<string, Account>();

  /** Runs `work` in its sender's turn, which is mostly at once. It must not throw. */
  run(owner: string, work: () => number): void {
    let account = this.#accounts.get(owner);
    if (account === undefined) {
      if (this.#accounts.size === 0) setImmediate(this.#nextTurn);
      this.#accounts.set(owner, (account = { debtBytes: 0, waiting: [] }));
    }
    account.waiting.push(work);
    serve(account);
  }

  readonly #nextTurn = (): void => {
    for (const [owner, account] of this.#accounts) {
      account.debtBytes = Math.max(0, account.debtBytes - BYTES_PER_TURN);
      serve(account);
      if (account.debtBytes === 0) this.#accounts.delete(owner);
    }
    if (this.#accounts.size > 0) setImmediate(this.#nextTurn);
  };
}

function serve(account: Account): void {
  while (account.debtBytes < BYTES_PER_TURN && account.waiting.length > 0) {
    account.debtBytes += REQUEST_BYTES + account.waiting.shift()!();
  }
}
