import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readStored, replaceFile } from '../config/stored-file.ts';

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
    const stored = readStored(this.#path, {
      format: FORMAT,
      parse: (json) => json as { spool: string; content: Content },
      ifDeleted: 'at the risk of miscounting what the spool holds',
    });
    return stored?.spool === this.#spool ? stored.content : undefined;
  }

  write(content: Content): void {
    mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
    replaceFile(this.#path, JSON.stringify({ format: FORMAT, spool: this.#spool, content }));
  }
}
