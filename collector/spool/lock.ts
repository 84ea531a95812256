import { accessSync, constants } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';

const SQLITE_BUSY = 5;

/**
 * Keeps a second process out of `data_dir`, and returns the function that lets it in. Node has no file lock of its
 * own; SQLite's is the kernel's, so it holds across containers and ends with the process, however that ends.
 */
export function lockDataDir(dataDir: string): () => void {
  let lock: DatabaseSync | undefined;
  try {
    // SQLite would open a read-only file, and not say why it then fails.
    accessSync(dataDir, constants.W_OK);
    lock = new DatabaseSync(join(dataDir, 'lock'));
    lock.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
  } catch (error) {
    lock?.close();
    const { errcode, message } = error as Error & { errcode?: number };
    const fault =
      errcode === SQLITE_BUSY ? 'is in use by another collector; give each its own' : `cannot be written: ${message}`;
    throw new Error(`data_dir ${dataDir} ${fault}`, { cause: error });
  }
  return () => lock.close();
}
