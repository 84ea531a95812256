import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const FORMAT = 1;

/** A small JSON file under `data_dir/stream` that speaks of positions in one spool, and is replaced whole. */
export class StateFile<Content> {
  readonly #path: string;
  readonly #spool: string;

  constructor(dataDir: string, name: string, spool: string) {
    this.#path = join(dataDir, 'stream', `${name}.json`);
    this.#spool = spool;
  }

  get exists(): boolean {
    return existsSync(this.#path);
  }

  /** Nothing if there is no file, or it was written for another spool. */
  read(): Content | undefined {
    if (!this.exists) return undefined;
    let stored: { format: number; spool: string; content: Content };
    try {
      stored = JSON.parse(readFileSync(this.#path, 'utf8')) as typeof stored;
    } catch (cause) {
      throw new Error(`${this.#path} is damaged; delete it, at the risk of miscounting what the spool holds`, {
        cause,
      });
    }
    if (stored.format > FORMAT) {
      throw new Error(`${this.#path} has format ${stored.format}, from a newer release; this one reads ${FORMAT}`);
    }
    return stored.spool === this.#spool ? stored.content : undefined;
  }

  write(content: Content): void {
    mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
    writeFileSync(`${this.#path}.new`, JSON.stringify({ format: FORMAT, spool: this.#spool, content }), {
      flush: true,
    });
    renameSync(`${this.#path}.new`, this.#path);
  }
}
