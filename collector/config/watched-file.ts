import { ConfigError } from './error.ts';
import { readText } from './read-text.ts';

const REREAD_MS = 1000;

/** A token or certificate on disk, which may be replaced while we run. */
export class WatchedFile {
  readonly path: string;
  readonly #nowMs: () => number;
  #text: string;
  #readAtMs: number;

  /** Throws `ConfigError` if the file is unreadable or empty. */
  constructor(path: string, nowMs = () => performance.now()) {
    this.path = path;
    this.#nowMs = nowMs;
    this.#text = this.#read();
    this.#readAtMs = nowMs();
  }

  /** The last text that could be read, untrimmed and never blank. */
  get text(): string {
    if (this.#nowMs() - this.#readAtMs >= REREAD_MS) {
      this.#readAtMs = this.#nowMs();
      try {
        this.#text = this.#read();
      } catch {
        // A file is missing or empty for a moment while it is being replaced.
      }
    }
    return this.#text;
  }

  #read(): string {
    const text = readText(this.path);
    if (text.trim() === '') throw new ConfigError({ file: this.path, message: 'is empty' });
    return text;
  }
}
