import type { Entry, OriginalType, OutputType, Temporality, Usage } from '../metadata/entry.ts';
import { Part } from './batch.ts';

/** What a family's samples mean, but for its name, unit, description and interval. */
export interface Meaning {
  /** `number` is one series a point, or a native histogram. The others expand to several. */
  layout: Layout;
  originalType: OriginalType;
  type: OutputType;
  usage: Usage | null;
  /** `unknown` forwards the samples and counts an entry as skipped; `unstated` forwards them and expects none. */
  temporality: Temporality | 'unknown' | 'unstated';
}

/** What a backend is told of one output metric. */
export type Description = Pick<Meaning, 'originalType' | 'type' | 'temporality'> &
  Pick<Entry, 'metric' | 'unit' | 'description'>;

export type Layout = 'number' | 'summary' | 'histogram';

/** A Meaning as one number, four bits a field. The spool stores it, so add to these lists only at their ends. */
export type PackedMeaning = number;

const LAYOUTS = ['number', 'summary', 'histogram'] as const;
const ORIGINAL_TYPES = ['unknown', 'gauge', 'sum', 'counter', 'histogram', 'summary', 'avg'] as const;
const TYPES = ['unknown', 'gauge', 'counter'] as const;
const USAGES = [null, 'sum', 'min', 'max', 'avg', 'last'] as const;
const TEMPORALITIES = ['unknown', 'delta', 'cumulative', 'unstated'] as const;

/** Receivers pack their meanings once, at load. */
export function packMeaning({ layout, originalType, type, usage, temporality }: Meaning): PackedMeaning {
  return (
    LAYOUTS.indexOf(layout) |
    (ORIGINAL_TYPES.indexOf(originalType) << 4) |
    (TYPES.indexOf(type) << 8) |
    (USAGES.indexOf(usage) << 12) |
    (TEMPORALITIES.indexOf(temporality) << 16)
  );
}

export function unpackMeaning(packed: PackedMeaning): Meaning {
  return {
    layout: layoutOf(packed),
    originalType: ORIGINAL_TYPES[(packed >> 4) & 15]!,
    type: TYPES[(packed >> 8) & 15]!,
    usage: USAGES[(packed >> 12) & 15]!,
    temporality: temporalityOf(packed),
  };
}

export function layoutOf(packed: PackedMeaning): Layout {
  return LAYOUTS[packed & 15]!;
}

export function temporalityOf(packed: PackedMeaning): Meaning['temporality'] {
  return TEMPORALITIES[(packed >> 16) & 15]!;
}

/** A counter, histogram or other family whose samples add up. */
export function additive(
  layout: Layout,
  originalType: OriginalType,
  temporality: Meaning['temporality'],
): PackedMeaning {
  return packMeaning({ layout, originalType, type: 'counter', usage: 'sum', temporality });
}

/** What a family means once its deltas are added up. Any other is unchanged. */
export function totalled(packed: PackedMeaning): PackedMeaning {
  const meaning = unpackMeaning(packed);
  const isDeltaSum = meaning.usage === 'sum' && meaning.temporality === 'delta';
  return isDeltaSum ? packMeaning({ ...meaning, temporality: 'cumulative' }) : packed;
}

// A reading at one moment is recorded as a delta: it does not build on the one before.
const READING = { layout: 'number', type: 'gauge', usage: 'last', temporality: 'delta' } as const;

export const GAUGE = packMeaning({ ...READING, originalType: 'gauge' });
/** A series that comes with no word on its meaning. */
export const UNSTATED = packMeaning({
  ...READING,
  originalType: 'unknown',
  type: 'unknown',
  usage: null,
  temporality: 'unstated',
});
export const SUMMARY = additive('summary', 'summary', 'cumulative');

/** The meaning of one series of a family, which for a quantile, minimum or maximum is not the family's. */
export function meaningOfPart(family: Meaning, part: number): Meaning {
  if (part === Part.Min) return { ...family, type: 'gauge', usage: 'min' };
  if (part === Part.Max) return { ...family, type: 'gauge', usage: 'max' };
  if (part === Part.Value && family.layout === 'summary') return { ...family, ...READING, layout: 'summary' };
  return family;
}

/** Counts and buckets count observations, whatever unit those have. */
export function isDimensionless(part: number): boolean {
  return part === Part.Count || part === Part.Bucket;
}
