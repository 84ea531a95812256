import type { Entry, ObservedEntry } from '../../metadata/entry.ts';
import type { EntryRow } from './schema.ts';

/** A stretch of time in which an entry did not change. */
export interface Version {
  entry: Entry;
  firstSeenMs: number;
  lastSeenMs: number;
}

/** An entry with its history, oldest first. The last version is the current one. */
export interface History {
  firstSeenMs: number;
  versions: Version[];
}

/** Equal entries must give equal JSON, so the fields get a fixed order. */
function entryOf(observed: ObservedEntry): Entry {
  const { dataid, scopeType, scope, metric, name, description, unit } = observed;
  const { temporality, intervalMs, originalType, type, usage } = observed;
  return {
    dataid,
    scopeType,
    scope,
    metric,
    name,
    description,
    unit,
    temporality,
    intervalMs,
    originalType,
    type,
    usage,
  };
}

/** Places an observation by its own time, so the latest wins in any order of writing, and a repeat changes nothing. */
export function withObservation(history: History | undefined, observed: ObservedEntry, maxVersions: number): History {
  const entry = entryOf(observed);
  const atMs = Math.floor(observed.observedAtMs);
  if (history === undefined) return { firstSeenMs: atMs, versions: [{ entry, firstSeenMs: atMs, lastSeenMs: atMs }] };

  const sightings = [...history.versions, { entry, firstSeenMs: atMs, lastSeenMs: atMs }].flatMap((version) => {
    const json = JSON.stringify(version.entry);
    return [version.firstSeenMs, version.lastSeenMs].map((ms) => ({ entry: version.entry, json, ms }));
  });
  // Replicas must agree on a tie, and any fixed order does that.
  sightings.sort((a, b) => a.ms - b.ms || Number(a.json > b.json) - Number(a.json < b.json));

  const versions: Version[] = [];
  for (const [index, { entry: seen, json, ms }] of sightings.entries()) {
    if (json === sightings[index - 1]?.json) versions.at(-1)!.lastSeenMs = ms;
    else versions.push({ entry: seen, firstSeenMs: ms, lastSeenMs: ms });
  }
  return { firstSeenMs: Math.min(history.firstSeenMs, atMs), versions: versions.slice(-maxVersions) };
}

export const HISTORY_COLUMNS = ['first_seen_ms', 'last_seen_ms', 'since_ms', 'entry', 'past'] as const;
type HistoryColumns = Pick<EntryRow, (typeof HISTORY_COLUMNS)[number]>;

export function readHistory(row: HistoryColumns): History {
  const current = { entry: JSON.parse(row.entry) as Entry, firstSeenMs: row.since_ms, lastSeenMs: row.last_seen_ms };
  return { firstSeenMs: row.first_seen_ms, versions: [...(JSON.parse(row.past) as Version[]), current] };
}

export function historyColumns(history: History): HistoryColumns {
  const current = currentOf(history);
  return {
    first_seen_ms: history.firstSeenMs,
    last_seen_ms: current.lastSeenMs,
    since_ms: current.firstSeenMs,
    entry: JSON.stringify(current.entry),
    past: JSON.stringify(history.versions.slice(0, -1)),
  };
}

export function currentOf(history: History): Version {
  return history.versions.at(-1)!;
}
