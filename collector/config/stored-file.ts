/** Small files under `data_dir`, which are replaced whole. */
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';

/** After a crash the file is the old one or the new, never a part. */
export function replaceFile(path: string, text: string): void {
  writeFileSync(`${path}.new`, text, { flush: true, mode: 0o600 });
  renameSync(`${path}.new`, path);
}

export interface StoredForm<Content> {
  /** The newest that this release reads. */
  format: number;
  /** Throws if the JSON is not of this form. */
  parse: (json: unknown) => Content;
  /** What comes of deleting a damaged file, as the end of a sentence. */
  ifDeleted: string;
}

/** Reads JSON that has a `format`. Undefined if there is no file. */
export function readStored<Content>(
  path: string,
  { format, parse, ifDeleted }: StoredForm<Content>,
): Content | undefined {
  if (!existsSync(path)) return undefined;
  let json: { format: number };
  try {
    json = JSON.parse(readFileSync(path, 'utf8')) as typeof json;
    if (!(json.format > format)) return parse(json);
  } catch (cause) {
    throw new Error(`${path} is damaged; delete it, ${ifDeleted}`, { cause });
  }
  throw new Error(`${path} has format ${json.format}, from a newer release; this one reads ${format}`);
}
