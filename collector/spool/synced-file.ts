import { closeSync, fdatasync, openSync, writevSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { promisify } from 'node:util';

const datasync = promisify(fdatasync);

/** A file that is written at once, which is enough to survive the process, and synced later, off the main thread. */
export class SyncedFile {
  readonly #fd: number;
  #isDirty = false;
  #syncing: Promise<unknown> = Promise.resolve();

  constructor(path: string, flags: string | number) {
    this.#fd = openSync(path, flags, 0o600);
  }

  write(pieces: Buffer[], offset: number): void {
    const written = writevSync(this.#fd, pieces, offset);
    this.#isDirty = true;
    if (written < pieces.reduce((sum, piece) => sum + piece.length, 0)) throw new Error('the disk is full');
  }

  /** Resolves once all that was written before the call is on disk. Callers that wait together share one sync. */
  sync(): Promise<unknown> {
    if (!this.#isDirty) return this.#syncing;
    this.#isDirty = false;
    return (this.#syncing = datasync(this.#fd));
  }

  /** Waits for a sync under way, since the descriptor's number may be reused at once. */
  close(): void {
    const close = (): void => closeSync(this.#fd);
    this.#isDirty = false;
    this.#syncing.then(close, close);
  }
}

/** A new file survives a power cut only once its folder is synced too. */
export async function syncFolder(path: string): Promise<void> {
  await using folder = await open(path);
  await folder.sync();
}
