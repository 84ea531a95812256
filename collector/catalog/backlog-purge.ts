import { globSync, rmSync } from 'node:fs';
import { join } from 'node:path';

/** Deletes a DataID's entries that wait on disk, and leaves the database alone. */
export function purgeBacklogFiles(dataDir: string, dataid: number): void {
  const folder = join(dataDir, 'catalog-backlog');
  for (const name of globSync(`v1-${dataid}-*.json`, { cwd: folder })) rmSync(join(folder, name), { force: true });
}
