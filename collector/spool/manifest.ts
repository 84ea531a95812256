import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { z } from 'zod';
import { readStored, replaceFile } from '../config/stored-file.ts';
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
  const stored = readStored(pathIn(dataDir), {
    format: SPOOL_FORMAT,
    parse: (json) => manifestSchema.parse(json),
    ifDeleted: "and the spool's records are still forwarded",
  });
  const manifest = stored ?? { format: SPOOL_FORMAT, id: randomUUID(), readers: listReaders(dataDir) };
  if (stored === undefined) writeManifest(dataDir, manifest);
  return manifest;
}

export function writeManifest(dataDir: string, manifest: Manifest): void {
  replaceFile(pathIn(dataDir), JSON.stringify(manifest));
}
