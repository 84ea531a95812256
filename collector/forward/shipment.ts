import type { Batch } from '../batch/batch.ts';
import { decodeBatch, forwardedSamplesOf } from '../batch/codec.ts';
import type { Description } from '../batch/meaning.ts';
import type { Outcome } from '../spool/ledger.ts';
import type { Position } from '../spool/position.ts';
import { RecordKind, type SpoolRecord } from '../spool/record.ts';
import type { Encoder } from './encoder.ts';
import { halve, splitOffExemplars, type Parcel } from './parcel.ts';
import { ENCODERS, type WriteRequest } from './request.ts';
import { Rows } from './rows.ts';
import type { Verdict } from './verdict.ts';

/** Receivers cap a request's unpacked size; Prometheus's cap is 32 MiB. */
const MAX_REQUEST_BYTES = 16 * 1024 * 1024;
/** How many more requests may be spent on finding what a backend refused in one. */
const HALVING_BUDGET = 64;

const isBatch = ({ kind }: SpoolRecord): boolean => kind === RecordKind.Metrics || kind === RecordKind.OwnMetrics;

/** One at a time: a thousand small Batches held at once would outlive the young generation. */
function* batchesOf(records: readonly SpoolRecord[]): Generator<Batch, undefined> {
  for (const record of records) if (isBatch(record)) yield decodeBatch(record.payload);
}

function descriptionsOf(records: readonly SpoolRecord[]): Description[] {
  return records
    .filter(({ kind }) => kind === RecordKind.Descriptions)
    .flatMap(({ payload }) => JSON.parse(payload.toString()) as Description[]);
}

/**
 * A run of spool records on its way to a backend, and what to send next. It holds no samples: the caller reads the
 * records again for each request, so a backend that is down costs no memory.
 */
export class Shipment {
  readonly from: Position;
  readonly to: Position;
  readonly outcome = { delivered: 0, unconfirmed: 0, withheld: 0, dropReason: 'refused' } satisfies Outcome;
  readonly #rows: number;
  readonly #isUncertain: boolean;
  #nextRow = 0;
  /** Parcels to send before any further row, first to last. A refused one waits here until it is halved. */
  #parcels: Parcel[] = [];
  #hasDescriptions: boolean;
  #budget = 0;
  /** The fewest samples that the backend has found too large. */
  #tooLarge = Infinity;

  constructor(records: readonly SpoolRecord[], isUncertain: boolean) {
    this.from = records[0]!.at;
    this.to = records.at(-1)!.next;
    this.#rows = records.reduce((sum, record) => sum + (isBatch(record) ? forwardedSamplesOf(record.payload) : 0), 0);
    this.outcome.withheld = this.to.samples - this.from.samples - this.#rows;
    this.#hasDescriptions = records.some(({ kind }) => kind === RecordKind.Descriptions);
    this.#isUncertain = isUncertain;
  }

  get isDone(): boolean {
    return this.#parcels.length === 0 && this.#nextRow === this.#rows && !this.#hasDescriptions;
  }

  /** Whether the backend may hold any of it. */
  get mayHaveArrived(): boolean {
    return this.outcome.delivered > 0 || this.#parcels.some((parcel) => parcel.isUncertain);
  }

  /** The request to send now. Report its verdict before asking again. */
  nextRequest(records: readonly SpoolRecord[], encoder: Encoder, maxSamples: number): WriteRequest {
    const descriptions = this.#hasDescriptions ? descriptionsOf(records) : [];
    if (this.#parcels.length === 0) {
      const from = this.#nextRow;
      const rows = new Rows(batchesOf(records), { from, to: Math.min(from + maxSamples, this.#rows) });
      const body = encoder.encode(rows, descriptions, MAX_REQUEST_BYTES);
      const to = (this.#nextRow = Math.max(rows.row + 1, from));
      this.#parcels.push({ from, to, samples: to - from, isUncertain: this.#isUncertain });
      this.#budget = HALVING_BUDGET;
      return this.#requestForFirst(encoder, body, rows);
    }

    const batches = [...batchesOf(records)];
    for (let first; (first = this.#parcels[0]!).samples > 1 && (first.isRefused || first.samples >= this.#tooLarge);) {
      this.#halveFirst(batches);
    }
    const parcel = this.#parcels[0]!;
    const rows = new Rows(batches, parcel);
    const chosen = parcel.isExemplars ? ENCODERS[1] : encoder;
    return this.#requestForFirst(chosen, chosen.encode(rows, descriptions, Infinity), rows);
  }

  #requestForFirst(encoder: Encoder, body: Buffer, { passedOver }: Rows): WriteRequest {
    if (passedOver.length > 0) {
      const [rest, exemplars] = splitOffExemplars(this.#parcels[0]!, passedOver);
      this.#parcels[0] = rest;
      // Last, since a backend keeps no exemplar of a series that it does not know yet.
      this.#parcels.push(exemplars);
    }
    const { samples, isExemplars = false } = this.#parcels[0]!;
    return { encoder, body, samples, isExemplars };
  }

  #halveFirst(batches: readonly Batch[]): void {
    const { halves, isOneSeries } = halve(this.#parcels.shift()!, batches);
    // Larger parcels go first, so that the budget runs out where the least is at stake.
    if (isOneSeries) this.#parcels.unshift(...halves);
    else this.#parcels.push(...halves);
  }

  report(verdict: Verdict): void {
    const parcel = this.#parcels[0]!;
    if (verdict.kind === 'retry') parcel.isUncertain ||= verdict.mayHaveArrived;
    if (verdict.kind === 'retry' || verdict.kind === 'downgrade') return;

    const hadDescriptions = this.#hasDescriptions;
    this.#hasDescriptions = false;
    if (verdict.kind === 'stored') return this.#settle(parcel.samples);
    if (verdict.kind === 'partial') return this.#settle(verdict.written);

    // Metadata never costs a sample, so what was refused with it is tried without it.
    if (hadDescriptions && parcel.samples === 1) return;
    // Requests that are merely small enough all succeed, so only the refusal is charged for those.
    this.#budget -= verdict.kind === 'too_large' ? 1 : 2;
    if (verdict.kind === 'too_large' && parcel.samples > 1) this.#tooLarge = Math.min(this.#tooLarge, parcel.samples);
    if (parcel.samples > 1 && this.#budget >= 0) parcel.isRefused = true;
    else this.#settle(0);
  }

  #settle(written: number): void {
    const parcel = this.#parcels.shift()!;
    this.outcome.delivered += written;
    if (parcel.isUncertain) this.outcome.unconfirmed += parcel.samples - written;
  }
}
