import type { Entry } from './entry.ts';

/** An entry as the HTTP outlet sends it. */
export interface JsonEntry {
  dataid: number;
  __scope_type: string;
  __scope: string;
  __metric: string;
  __name: string;
  __description: string | null;
  __unit: string | null;
  __temporality: Entry['temporality'];
  __interval: number | null;
  __original_type: Entry['originalType'];
  __type: Entry['type'];
  __usage: Entry['usage'];
}

export function jsonEntryOf(entry: Entry): JsonEntry {
  return {
    dataid: entry.dataid,
    __scope_type: entry.scopeType,
    __scope: entry.scope,
    __metric: entry.metric,
    __name: entry.name,
    __description: entry.description,
    __unit: entry.unit,
    __temporality: entry.temporality,
    __interval: entry.intervalMs,
    __original_type: entry.originalType,
    __type: entry.type,
    __usage: entry.usage,
  };
}
