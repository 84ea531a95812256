/** Turns what the store gives into the API's messages. */
import { changesBetween } from '../../contract/catalog-changes.ts';
import type { CatalogEntry, CatalogVersion, Conflict } from '../../contract/catalog.ts';
import type { StoredConflict } from '../catalog/store/read.ts';
import type { History, Version } from '../catalog/store/versions.ts';
import { jsonEntryOf } from '../metadata/json.ts';
import { labelsOfScope } from '../metadata/scope.ts';

export function entryJson({ entry, firstSeenMs, lastSeenMs }: Version): CatalogEntry {
  const { serviceName, scopeName } = labelsOfScope(entry);
  return {
    ...jsonEntryOf(entry),
    service_name: serviceName,
    scope_name: scopeName,
    first_seen: new Date(firstSeenMs).toISOString(),
    last_seen: new Date(lastSeenMs).toISOString(),
  };
}

/** The versions of all these entries, oldest first. */
export function versionsJson(histories: History[]): CatalogVersion[] {
  const versions = histories.flatMap((history) =>
    history.versions.map(entryJson).map((version, index, all) => ({
      ...version,
      changes: changesBetween(all[index - 1] ?? version, version),
    })),
  );
  return versions.sort((a, b) => Date.parse(a.first_seen) - Date.parse(b.first_seen));
}

export function conflictJson({ metric, fields, entryCount, entries }: StoredConflict): Conflict {
  return { metric, fields, entry_count: entryCount, entries: entries.map(entryJson) };
}
