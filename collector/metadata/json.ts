import type { Entry } from './entry.ts';

/** An entry as the HTTP outlet sends it. */
export function toJson(entry: Entry): string {
  return JSON.stringify({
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
  });
}
