/** The fields that can change from one version of an entry to the next. */
export const VERSIONED_FIELDS = [
  '__name',
  '__description',
  '__unit',
  '__type',
  '__temporality',
  '__original_type',
  '__usage',
  '__interval',
] as const;

type VersionedField = (typeof VERSIONED_FIELDS)[number];
type Fields = Record<VersionedField, string | number | null>;

export interface FieldChange {
  field: VersionedField;
  from: string | number | null;
  to: string | number | null;
}

export function changesBetween(before: Fields, after: Fields): FieldChange[] {
  const changed = VERSIONED_FIELDS.filter((field) => before[field] !== after[field]);
  return changed.map((field) => ({ field, from: before[field], to: after[field] }));
}
