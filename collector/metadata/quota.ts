/** Counts updates in a fixed window, which opens with the first update after the last one closed. */
export class Quota {
  #openedAtMs = -Infinity;
  #used = 0;

  closesAtMs(windowMs: number): number {
    return this.#openedAtMs + windowMs;
  }

  used(nowMs: number, windowMs: number): number {
    return nowMs < this.closesAtMs(windowMs) ? this.#used : 0;
  }

  charge(nowMs: number, windowMs: number): void {
    this.#used = this.used(nowMs, windowMs) + 1;
    if (this.#used === 1) this.#openedAtMs = nowMs;
  }
}
