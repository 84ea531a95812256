import { NONE } from '../../batch/batch.ts';
import type { BatchBuilder } from '../../batch/builder.ts';
import { IdColumn } from '../../batch/columns.ts';
import { Rejection } from '../../batch/rejection.ts';
import { spells, type Bytes } from '../../wire/bytes.ts';
import { malformed } from '../../wire/request-error.ts';
import { isNameKey, type LabelPair } from '../prometheus/label-pair.ts';
import { SetTable } from '../prometheus/set-table.ts';
import { SpanTable } from '../prometheus/tables.ts';
import type { GroupingKey } from './grouping-key.ts';
import { orRefuse } from './metric.ts';

/** Labels that say something about a series, as bits. */
export const Role = { Le: 1, Quantile: 2, TrpcName: 4, TrpcType: 8 } as const;
export const TRPC_ROLES = Role.TrpcName | Role.TrpcType;
const ROLE_NAMES = ['le', 'quantile', '_name', '_type'];

function indexOfName(names: readonly string[], source: Bytes, { nameStart, nameEnd }: LabelPair): number {
  let index = names.length - 1;
  while (index >= 0 && !spells(source, nameStart, nameEnd, names[index]!)) index--;
  return index;
}

/** The distinct labels of a push, as numbered entries, and the label set of the series being read. */
export class PushLabels {
  readonly sets: SetTable;
  readonly #builder: BatchBuilder;
  readonly #table = new SpanTable();
  // Per entry.
  readonly #labels = new IdColumn();
  readonly #roles = new IdColumn();
  /** Names whose value the path or the token decides. */
  #overridden: string[] = [];
  /** The path's `_name` and `_type`, which a trpc series must be able to lose. */
  #pathTrpc: [role: number, label: number][] = [];
  /** By role, the labels of this series that were kept out of its set; `#heldRoles` says which there are. */
  readonly #held = new Int32Array(Role.TrpcType + 1);
  #heldRoles = 0;
  #rolesToHold = 0;
  /** Whether no label of this series so far has a role. */
  isPlain = true;
  /** Whether its set is just the plain labels that it began with. */
  isSetPlain = true;

  constructor(builder: BatchBuilder) {
    this.#builder = builder;
    this.sets = new SetTable(builder);
  }

  begin(key: GroupingKey): void {
    const builder = this.#builder;
    const overrides: number[] = [];
    this.sets.begin();
    this.#table.clear();
    this.#labels.clear();
    this.#roles.clear();
    this.#overridden = ['dataid', ...key.keys()];
    this.#pathTrpc = [];
    if (key.size > builder.rules.limits.max_labels) orRefuse(Rejection.TooManyLabels, builder);
    for (const [name, value] of key) {
      const label = orRefuse(builder.dictionary.label(name, value, 'escape'), builder);
      if (name === '_name' || name === '_type') this.#pathTrpc.push([1 << ROLE_NAMES.indexOf(name), label]);
      else overrides.push(label);
    }
    builder.sets.share({ overrides });
  }

  /** The entry for a label. `unescape` is for text whose bytes are not the label's own. */
  entryOf(source: Bytes, pair: LabelPair, unescape?: (start: number, end: number) => string): number {
    const { nameStart, nameEnd, valueStart, valueEnd } = pair;
    const entry = this.#table.intern(source, nameStart, nameEnd, valueStart, valueEnd);
    if (!this.#table.isNew) return entry;
    if (isNameKey(source, nameStart, nameEnd)) throw malformed('the label name "__name__" is reserved');
    const role = indexOfName(ROLE_NAMES, source, pair);
    this.#roles.push(role < 0 ? 0 : 1 << role);
    this.#labels.push(indexOfName(this.#overridden, source, pair) < 0 ? this.decode(source, pair, unescape) : NONE);
    return entry;
  }

  /** A label's dictionary id. */
  decode(source: Bytes, pair: LabelPair, unescape?: (start: number, end: number) => string): number {
    const { nameStart, nameEnd, valueStart, valueEnd } = pair;
    const { dictionary } = this.#builder;
    const label =
      unescape === undefined
        ? dictionary.labelFromBytes(source, nameStart, nameEnd, valueStart, valueEnd, 'escape')
        : dictionary.label(unescape(nameStart, nameEnd), unescape(valueStart, valueEnd), 'escape');
    this.#builder.checkSizeAfter(1);
    return orRefuse(label, this.#builder);
  }

  /** Starts a series. Labels with these roles stay out of its set unless they are released. */
  beginSeries(rolesToHold: number): void {
    this.#rolesToHold = rolesToHold;
    this.#heldRoles = 0;
    this.isPlain = this.isSetPlain = true;
    if (this.#pathTrpc.length > 0) for (const [role, label] of this.#pathTrpc) this.#place(role, label);
  }

  add(entry: number): void {
    this.#place(this.#roles.items[entry]!, this.#labels.items[entry]!);
    orRefuse(this.sets.rejection, this.#builder);
  }

  #place(role: number, label: number): void {
    if (role !== 0) this.isPlain = false;
    if ((role & this.#rolesToHold) === 0 || label === NONE) return this.#addToSet(label);
    if ((role & this.#heldRoles) !== 0) this.sets.add(Rejection.DuplicateLabel);
    this.#heldRoles |= role;
    this.#held[role] = label;
  }

  #addToSet(label: number): void {
    this.isSetPlain = this.isPlain;
    this.sets.add(label);
  }

  /** The series' label with this role, or `NONE`. */
  held(role: number): number {
    return (role & this.#heldRoles) === 0 ? NONE : this.#held[role]!;
  }

  release(role: number): void {
    this.#addToSet(this.held(role));
  }

  finishSeries(): number {
    return orRefuse(this.sets.finish(), this.#builder);
  }
}
