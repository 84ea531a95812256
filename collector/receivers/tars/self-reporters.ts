/** Over twice the longest usual reporting period, a minute. */
const REPORT_LAG_MS = 150_000;
const MAX_IN_GENERATION = 50_000;
const MAX_KEY_LENGTH = 300;

interface Reporter {
  heardMs: number;
  /** When a caller first told of calls that came after the last report. */
  owesSinceMs?: number;
}

/**
 * The servers that report for themselves. Deriving their series too would count each call twice. An idle server
 * reports nothing, so only calls that it leaves unreported show that it has stopped.
 */
export class SelfReporters {
  #current = new Map<string, Reporter>();
  #previous = new Map<string, Reporter>();

  noteReport(key: string, nowMs: number): void {
    if (key.length > MAX_KEY_LENGTH) return;
    if (this.#current.size === MAX_IN_GENERATION) [this.#previous, this.#current] = [this.#current, new Map()];
    this.#current.set(key, { heardMs: nowMs });
  }

  /** Notes calls to a server that a caller has reported, and says whether the server will report them too. */
  noteCalls(key: string, nowMs: number): boolean {
    const reporter = this.#current.get(key) ?? this.#previous.get(key);
    if (reporter === undefined) return false;
    if (nowMs - reporter.heardMs < REPORT_LAG_MS) return true;
    return nowMs - (reporter.owesSinceMs ??= nowMs) < REPORT_LAG_MS;
  }
}
