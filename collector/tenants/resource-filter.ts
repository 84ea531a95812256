import { anyGlob, type NameFilter } from '../../contract/globs.ts';
import type { TenantSettings } from '../../contract/settings.ts';

/** Command lines hold passwords, and descriptions are long and change with every patch. */
const EXCLUDED = ['process.command*', 'process.executable.path', '*.description'];
const MAX_REMEMBERED_KEYS = 1000;
const MAX_REMEMBERED_KEY_LENGTH = 100;

/** Tells which resource attributes become labels. `.` and `_` count alike, as they give the same label. */
export function resourceFilter({ include, exclude }: TenantSettings['resource_labels']): NameFilter {
  const flatten = (key: string): string => key.replaceAll('.', '_');
  const isIncluded = anyGlob(include.map(flatten));
  const isExcluded = anyGlob([...EXCLUDED, ...exclude].map(flatten));
  const remembered = new Map<string, boolean>();
  return (key) => {
    let isLabel = remembered.get(key);
    if (isLabel === undefined) {
      isLabel = isIncluded(flatten(key)) || !isExcluded(flatten(key));
      if (remembered.size >= MAX_REMEMBERED_KEYS) remembered.clear();
      if (key.length <= MAX_REMEMBERED_KEY_LENGTH) remembered.set(key, isLabel);
    }
    return isLabel;
  };
}
