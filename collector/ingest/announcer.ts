import { NONE, STALE_HIGH, STALE_LOW } from '../batch/batch.ts';
import { Point } from '../batch/builder.ts';
import { GAUGE, type Description } from '../batch/meaning.ts';
import type { Entry } from '../metadata/entry.ts';
import { labelsOfScope } from '../metadata/scope.ts';
import { RecordKind } from '../spool/record.ts';
import type { Spool } from '../spool/spool.ts';
import { RequestError } from '../wire/request-error.ts';
import type { Ingest } from './ingest.ts';

/** A last stamp further ahead than this is from a clock that has since been set back. */
const MAX_LEAD_MS = 10_000;

/** Sends entries to their own tenant's backends, through the spool. */
export class Announcer {
  readonly #ingest: Ingest;
  readonly #spool: Spool;
  readonly #lastStampMs = new Map<number, number>();

  constructor(ingest: Ingest, spool: Spool) {
    this.#ingest = ingest;
    this.#spool = spool;
  }

  /** Describes an export round's entries. A DataID whose spool is full is left to its next announcement. */
  describeAll(entries: readonly Entry[]): void {
    for (const [dataid, own] of Map.groupBy(entries, (entry) => entry.dataid)) {
      try {
        this.#describe(dataid, own);
      } catch (error) {
        if (!(error instanceof RequestError)) throw error;
      }
    }
  }

  /** As remote-write metadata, which names no service, so entries that differ only in scope are sent once. */
  #describe(dataid: number, entries: readonly Entry[]): void {
    const distinct = new Set(
      entries.map(({ metric, unit, description, originalType, type, temporality }) =>
        JSON.stringify({ metric, unit, description, originalType, type, temporality } satisfies Description),
      ),
    );
    if (distinct.size === 0) return;
    const payload = Buffer.from(`[${[...distinct].join()}]`);
    this.#spool.append(dataid, { kind: RecordKind.Descriptions, samples: 0, receivedMs: Date.now(), payload });
  }

  /**
   * As metadata and `metricmeta_info`. A retired entry's series is marked stale, so that a join never finds two.
   * Throws if the spool has no room.
   */
  announce(dataid: number, live: readonly Entry[], retired: readonly Entry[]): void {
    this.#describe(dataid, live);
    const point = new Point();
    // A value and a marker for one series must not share a millisecond.
    const nowMs = Date.now();
    const leadMs = (this.#lastStampMs.get(dataid) ?? 0) + 1 - nowMs;
    point.timeMs = leadMs > 0 && leadMs < MAX_LEAD_MS ? nowMs + leadMs : nowMs;
    this.#lastStampMs.set(dataid, point.timeMs);

    const { builder } = this.#ingest;
    const { dictionary, sets } = builder;
    const at = ({ metric, unit, type, temporality, ...entry }: Entry): Point => {
      const { serviceName, scopeName } = labelsOfScope(entry);
      const labels = { metric, scope_name: scopeName, service_name: serviceName, temporality, type, unit: unit ?? '' };
      for (const [name, value] of Object.entries(labels)) sets.add(dictionary.label(name, value));
      point.set = sets.finish();
      return point;
    };
    this.#ingest.inject(dataid, () => {
      const description = dictionary.string('The unit, type and temporality of a metric in one service and scope.');
      point.family = builder.family(dictionary.metricNames('metricmeta_info', 1), NONE, NONE, description, GAUGE);
      for (const entry of retired) builder.addNumberBits(at(entry), STALE_LOW, STALE_HIGH);
      for (const entry of live) builder.addNumber(at(entry), 1);
    });
  }
}
