/**
 * Where the spool keeps things under `data_dir`:
 *
 *   spool/manifest.json                        format, id and readers
 *   spool/DATAID/SEQUENCE-SAMPLES.segment      records, from the position in the name
 *   spool/DATAID/READER.cursor                 how far that reader has come
 */
import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Position } from './position.ts';

export interface SegmentFile {
  path: string;
  start: Position;
}

export const spoolDirOf = (dataDir: string): string => join(dataDir, 'spool');
export const logDirOf = (dataDir: string, dataid: number): string => join(spoolDirOf(dataDir), String(dataid));
export const cursorPathOf = (logDir: string, reader: string): string => join(logDir, `${reader}.cursor`);

export function segmentFileAt(logDir: string, { sequence, samples }: Position): SegmentFile {
  return {
    path: join(logDir, `${String(sequence).padStart(16, '0')}-${samples}.segment`),
    start: { sequence, samples },
  };
}

export function listDataIds(dataDir: string): number[] {
  return readdirSync(spoolDirOf(dataDir))
    .filter((name) => /^\d+$/.test(name))
    .map(Number);
}

/** The readers that have a cursor in any log. */
export function listReaders(dataDir: string): string[] {
  const names = listDataIds(dataDir).flatMap((dataid) => readdirSync(logDirOf(dataDir, dataid)));
  return [...new Set(names.filter((name) => name.endsWith('.cursor')).map((name) => basename(name, '.cursor')))];
}

/** Oldest first. */
export function listSegments(logDir: string): SegmentFile[] {
  return readdirSync(logDir)
    .sort()
    .map((name) => /^(\d{16})-(\d+)\.segment$/.exec(name))
    .filter((match) => match !== null)
    .map(([, sequence, samples]) => segmentFileAt(logDir, { sequence: Number(sequence), samples: Number(samples) }));
}
