import type { ExportBatch } from '../metadata/batch.ts';
import type { Clock } from '../metadata/clock.ts';
import type { Entry } from '../metadata/entry.ts';
import { OutletError, type Outlet } from '../metadata/exporter.ts';
import { StringPool } from '../metadata/string-pool.ts';
import { INFO_HEADER, infoLine, lineEnd, lineStart, type InfoText } from './info-text.ts';

export interface InfoLimits {
  capacity: number;
  /** How long a series stays after its first scrape. */
  retentionMs: number;
  /** How long it waits for that scrape. */
  unscrapedMs: number;
}

/** The series of one batch, which expire together. */
interface Cohort {
  readonly publishedAtMs: number;
  scrapedAtMs: number | undefined;
  isExpired: boolean;
}

interface Series extends InfoText {
  readonly cohort: Cohort;
}

/** Series by output name, under the start of their lines, which stands for the scope. */
type Scopes = Map<string, Map<string, Series>>;

const CHUNK_CHARACTERS = 32_768;

/** Holds the latest version of each key for a while, as an info series on the collector's own metrics page. */
export class InfoOutlet implements Outlet {
  readonly isRemote = false;
  limits: InfoLimits;
  readonly #clock: Clock;
  readonly #tenants = new Map<number, Scopes>();
  readonly #cohorts = new Set<Cohort>();
  readonly #lineEnds = new StringPool();
  #size = 0;

  constructor(clock: Clock, limits: InfoLimits) {
    this.#clock = clock;
    this.limits = limits;
  }

  get size(): number {
    this.#expire();
    return this.#size;
  }

  async send({ entries }: ExportBatch): Promise<void> {
    if (this.size + entries.length > this.limits.capacity) {
      const isNew = (entry: Entry): boolean =>
        !this.#tenants.get(entry.dataid)?.get(lineStart(entry))?.has(entry.metric);
      const added = entries.filter(isNew).length;
      if (added > 0 && this.#size + added > this.limits.capacity) {
        throw new OutletError(
          `${this.#size} info series are held, and ${added} more would pass max_pending_entries ` +
            `(${this.limits.capacity}); scrape /metrics on the admin port so that they expire, or raise the limit`,
        );
      }
    }
    const cohort: Cohort = { publishedAtMs: this.#clock.nowMs(), scrapedAtMs: undefined, isExpired: false };
    this.#cohorts.add(cohort);
    let scope: Map<string, Series> | undefined;
    let previous: Entry | undefined;
    for (const entry of entries) {
      if (scope === undefined || !isSameScope(entry, previous!)) scope = this.#scopeOf(entry);
      previous = entry;
      if (!scope.has(entry.metric)) this.#size++;
      const { name, description } = entry;
      scope.set(entry.metric, { name, description, end: this.#lineEnds.share(lineEnd(entry)), cohort });
    }
  }

  /** The series as Prometheus text, in chunks. Reading to the end counts as a scrape. */
  *page(): Generator<string> {
    if (this.size === 0) return;
    const unscraped = [...this.#cohorts].filter((cohort) => cohort.scrapedAtMs === undefined);
    let chunk = INFO_HEADER;
    for (const scopes of this.#tenants.values()) {
      for (const [start, scope] of scopes) {
        for (const [metric, series] of scope) {
          chunk += infoLine(start, metric, series);
          if (chunk.length < CHUNK_CHARACTERS) continue;
          yield chunk;
          chunk = '';
        }
      }
    }
    if (chunk !== '') yield chunk;
    for (const cohort of unscraped) cohort.scrapedAtMs ??= this.#clock.nowMs();
  }

  remove(dataid: number, isUnwanted: (metric: string, originalName: string) => boolean = () => true): void {
    this.#removeFrom(dataid, (metric, series) => isUnwanted(metric, series.name));
  }

  clear(): void {
    for (const dataid of this.#tenants.keys()) this.remove(dataid);
    this.#cohorts.clear();
    this.#lineEnds.clear();
  }

  #scopeOf(entry: Entry): Map<string, Series> {
    const scopes = this.#tenants.getOrInsertComputed(entry.dataid, () => new Map());
    return scopes.getOrInsertComputed(lineStart(entry), () => new Map());
  }

  #expire(): void {
    const nowMs = this.#clock.nowMs();
    const { retentionMs, unscrapedMs } = this.limits;
    const before = this.#cohorts.size;
    for (const cohort of this.#cohorts) {
      const { publishedAtMs, scrapedAtMs } = cohort;
      cohort.isExpired = nowMs >= (scrapedAtMs === undefined ? publishedAtMs + unscrapedMs : scrapedAtMs + retentionMs);
      if (cohort.isExpired) this.#cohorts.delete(cohort);
    }
    if (this.#cohorts.size === before) return;
    for (const dataid of this.#tenants.keys()) this.#removeFrom(dataid, (_, series) => series.cohort.isExpired);
  }

  #removeFrom(dataid: number, isUnwanted: (metric: string, series: Series) => boolean): void {
    const scopes = this.#tenants.get(dataid);
    if (scopes === undefined) return;
    for (const [start, scope] of scopes) {
      scope.forEach((series, metric) => {
        if (isUnwanted(metric, series) && scope.delete(metric)) this.#size--;
      });
      if (scope.size === 0) scopes.delete(start);
    }
    if (scopes.size === 0) this.#tenants.delete(dataid);
  }
}

function isSameScope(a: Entry, b: Entry): boolean {
  return a.dataid === b.dataid && a.scopeType === b.scopeType && a.scope === b.scope;
}
