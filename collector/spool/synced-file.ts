import { closeSync, constants, fdatasync, openSync, writevSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { promisify } from 'node:util';

const datasync = promisify(fdatasync);
const ignore = (): void => {};

/**
 * A file that is written at once, which is enough to survive the process, and synced later, off the main thread.
 * It is open only from a write until `close`, so that an idle DataID holds no descriptor.
 */
export class SyncedFile {
  readonly #path: string;
  #fd: number | undefined;
  #isDirty = false;
  #syncing: Promise<void> | undefined;

  constructor(path: string) {
    this.#path = path;
  }

  get isOpen(): boolean {
    return this.#fd !== undefined;
  }

  get isSynced(): boolean {
    return !this.#isDirty && this.#syncing === undefined;
  }

  write(pieces: Buffer[], offset: number): void {
    this.#fd ??= openSync(this.#path, constants.O_WRONLY | constants.O_CREAT, 0o600);
    const written = writevSync(this.#fd, pieces, offset);
    this.#isDirty = true;
    if (written < pieces.reduce((sum, piece) => sum + piece.length, 0)) throw new Error('the disk is full');
  }

  /** Resolves once all that was written before the call is on disk. Callers that wait together share one sync. */
  async sync(): Promise<void> {
    // The sync under way may have started before the last write.
    if (this.#isDirty && this.#syncing !== undefined) await this.#syncing.catch(ignore);
    if (this.#isDirty && this.#syncing === undefined) {
      this.#isDirty = false;
      this.#syncing = datasync(this.#fd!).finally(() => (this.#syncing = undefined));
    }
    await this.#syncing;
  }

  /** Syncs nothing more. A later write opens the file again. */
  close(): void {
    const fd = this.#fd;
    if (fd === undefined) return;
    this.#fd = undefined;
    this.#isDirty = false;
    // Not before a sync under way has ended, since the descriptor's number may be reused at once.
    Promise.allSettled([this.#syncing])
      .then(() => closeSync(fd))
      .catch(ignore);
  }
}

/** A new file survives a power cut only once its folder is synced too. */
export async function syncFolder(path: string): Promise<void> {
  await using folder = await open(path);
  await folder.sync();
}
