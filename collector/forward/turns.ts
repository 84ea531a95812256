/** Lets callers use a limited amount of something, in the order that they ask. */
export class Turns {
  readonly #capacity: number;
  readonly #waiting: { amount: number; admit: () => void }[] = [];
  #used = 0;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  /** Takes `amount` if that needs no wait. One that is over the capacity is served alone. */
  tryTake(amount: number): boolean {
    if (this.#waiting.length > 0 || !this.#fits(amount)) return false;
    this.#used += amount;
    return true;
  }

  async take(amount: number): Promise<void> {
    if (!this.tryTake(amount)) await new Promise<void>((admit) => this.#waiting.push({ amount, admit }));
  }

  give(amount: number): void {
    this.#used -= amount;
    for (let next; (next = this.#waiting[0]) !== undefined && this.#fits(next.amount); this.#waiting.shift()) {
      this.#used += next.amount;
      next.admit();
    }
  }

  /** Runs `task` with an amount of one. */
  async run<T>(task: () => Promise<T>): Promise<T> {
    await this.take(1);
    try {
      return await task();
    } finally {
      this.give(1);
    }
  }

  #fits(amount: number): boolean {
    return this.#used === 0 || this.#used + amount <= this.#capacity;
  }
}
