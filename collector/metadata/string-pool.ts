const MAX_POOLED_CHARACTERS = 500_000;

/** Lets entries share their strings: most differ from some other entry in scope or in name only. */
export class StringPool {
  readonly #strings = new Map<string, string>();
  #characters = 0;

  share(text: string): string {
    const pooled = this.#strings.get(text);
    if (pooled !== undefined) return pooled;
    if (this.#characters > MAX_POOLED_CHARACTERS) this.clear();
    // A copy, as a slice of a request's text would keep all of that text alive.
    const copy = Buffer.from(text).toString();
    this.#strings.set(copy, copy);
    this.#characters += copy.length;
    return copy;
  }

  clear(): void {
    this.#strings.clear();
    this.#characters = 0;
  }
}
