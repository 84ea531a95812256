export type NameFilter = (name: string) => boolean;

/**
 * Follows every way to match at once, so it reads each character once and never goes back. State n, which is one bit,
 * says that the glob's first n symbols, stars aside, have matched.
 */
class Glob {
  readonly #last: number;
  readonly #states: Int32Array;
  /** The states that a star holds, whatever comes. */
  readonly #held: Int32Array;
  /** A row for each of the glob's characters, of the states that it leads into. The first row is for any other. */
  readonly #entered: Int32Array;
  readonly #rowAt = new Map<number, number>();

  constructor(glob: string) {
    const symbols = Array.from(glob.replaceAll('*', ''));
    const words = (symbols.length >>> 5) + 1;
    for (const symbol of new Set(symbols)) this.#rowAt.set(symbol.codePointAt(0)!, (this.#rowAt.size + 1) * words);
    this.#last = symbols.length;
    this.#states = new Int32Array(words);
    this.#held = new Int32Array(words);
    this.#entered = new Int32Array((this.#rowAt.size + 1) * words);
    let state = 0;
    for (const symbol of glob) {
      if (symbol === '*') {
        add(this.#held, 0, state);
        continue;
      }
      state++;
      const rows = symbol === '?' ? [0, ...this.#rowAt.values()] : [this.#rowAt.get(symbol.codePointAt(0)!)!];
      for (const row of rows) add(this.#entered, row, state);
    }
  }

  matches(name: string): boolean {
    const [states, held, entered] = [this.#states, this.#held, this.#entered];
    const endsInStar = has(held, this.#last);
    states.fill(0)[0] = 1;
    for (let at = 0; at < name.length && !(endsInStar && has(states, this.#last));) {
      const code = name.codePointAt(at)!;
      at += code > 0xffff ? 2 : 1;
      const row = this.#rowAt.get(code) ?? 0;
      let alive = 0;
      for (let word = 0, carry = 0; word < states.length; word++) {
        const before = states[word]!;
        alive |= states[word] = (((before << 1) | carry) & entered[row + word]!) | (before & held[word]!);
        carry = before >>> 31;
      }
      if (alive === 0) return false;
    }
    return has(states, this.#last);
  }
}

function add(sets: Int32Array, row: number, state: number): void {
  sets[row + (state >>> 5)]! |= 1 << state;
}

const has = (states: Int32Array, state: number): boolean => (states[state >>> 5]! & (1 << state)) !== 0;

/** Tells whether a name matches any of the globs, in which `*` is any run of characters and `?` is one. */
export function anyGlob(globs: readonly string[]): NameFilter {
  const compiled = globs.map((glob) => new Glob(glob));
  return (name) => compiled.some((glob) => glob.matches(name));
}
