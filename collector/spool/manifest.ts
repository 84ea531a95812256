import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { listReaders, spoolDirOf } from './layout.ts';
import { SPOOL_FORMAT } from './record.ts';

const manifestSchema = z.object({
  format: z.int(),
  /** Drawn when the spool is created, so that positions in a new volume are not taken for old ones. */
  id: z.string(),
  readers: z.array(z.string()),
});

export type Manifest = z.output<typeof manifestSchema>;

const pathIn = (dataDir: string): string => join(spoolDirOf(dataDir), 'manifest.json');

/** Writes only if there is none, so that a collector can start on a full disk and forward what fills it. */
export function openManifest(dataDir: string): Manifest {
  const path = pathIn(dataDir);
  if (!existsSync(path))
    writeManifest(dataDir, { format: SPOOL_FORMAT, id: randomUUID(), readers: listReaders(dataDir) });
  let manifest: Manifest;
  try {
    manifest = manifestSchema.parse(JSON.parse(readFileSync(path, 'utf8')));
  } catch (error) {
    throw new Error(`${path} is damaged; delete it, and the spool's records are still forwarded`, { cause: error });
  }
  if (manifest.format > SPOOL_FORMAT) {
    throw new Error(`${path} has format ${manifest.format}, from a newer release; this one reads ${SPOOL_FORMAT}`);
  }
  return manifest;
}

export function writeManifest(dataDir: string, manifest: Manifest): void {
  const path = pathIn(dataDir);
  writeFileSync(`${path}.new`, JSON.stringify(manifest), { flush: true });
  renameSync(`${path}.new`, path);
}
