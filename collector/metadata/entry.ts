/** What one output metric means in one scope of one DataID. `null` stands for "not known". */
export interface Entry {
  // The key.
  dataid: number;
  /** `APM` when the series has a service, else `DEFAULT`. */
  scopeType: string;
  scope: string;
  /** The name that backends receive. */
  metric: string;

  // The value.
  /** The name that the sender used, before it was normalised or split into parts. */
  name: string;
  description: string | null;
  unit: string | null;
  temporality: Temporality;
  intervalMs: number | null;
  originalType: OriginalType;
  type: OutputType;
  usage: Usage | null;
}

export type Temporality = 'delta' | 'cumulative';
export type OriginalType = 'sum' | 'gauge' | 'histogram' | 'summary' | 'counter' | 'avg' | 'unknown';
export type OutputType = 'counter' | 'gauge' | 'unknown';
export type Usage = 'sum' | 'min' | 'max' | 'avg' | 'last';

/** An entry as an export round hands it on. */
export interface ObservedEntry extends Entry {
  /** When this version was last seen, in milliseconds since the epoch. */
  observedAtMs: number;
}
