import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';

const SQLITE_BUSY = 5;

/**
 * Keeps a second process out of `data_dir`, and returns the function that lets it in. Node has no file lock of its
 * own; SQLite's is the kernel's, so it holds across containers and ends with the process, however that ends.
 */
export function lockDataDir(dataDir: string): () => void {
  const lock = new DatabaseSync(join(dataDir, 'lock'));
  try {
    lock.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
  } catch (error) {
    lock.close();
    if ((error as { errcode?: number }).errcode !== SQLITE_BUSY) throw error;
    throw new Error(`data_dir ${dataDir} is in use by another collector; give each its own`, { cause: error });
  }
  return () => lock.close();
}
