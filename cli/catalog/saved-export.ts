import { z } from 'zod';
import { readText } from '../../collector/config/read-text.ts';
import { entrySchema } from '../../contract/catalog.ts';
import { EXPORT_VERSION } from './formats.ts';

/** Teams may strip the times from an export that they commit, as those change with each run. */
const savedEntrySchema = entrySchema.omit({ first_seen: true, last_seen: true });

const exportSchema = z.object({
  version: z.int().max(EXPORT_VERSION, 'the export is from a newer release').optional(),
  service: z.string().optional(),
  entries: z.array(savedEntrySchema),
});

export type SavedEntry = z.output<typeof savedEntrySchema>;

export function readExport(file: string): z.output<typeof exportSchema> {
  const text = readText(file);
  try {
    return exportSchema.parse(JSON.parse(text));
  } catch (error) {
    const issue = error instanceof z.ZodError ? error.issues[0]! : undefined;
    const reason = issue
      ? `${z.core.toDotPath(issue.path) || 'top level'}: ${issue.message}`
      : (error as Error).message;
    throw new Error(`${file} is not a JSON export (${reason}); make one with \`metricmeta catalog export --json\``);
  }
}
