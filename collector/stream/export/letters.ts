/** Rows as the series and events that targets get. */
import { STEP_MS } from '../../../contract/rollup-answers.ts';
import type { ExportTarget } from '../../../contract/rollup.ts';
import type { Export, ExportedPoint } from '../../batch/exported.ts';
import { additive, GAUGE } from '../../batch/meaning.ts';
import { piecesOf } from '../../db/pieces.ts';
import type { State } from '../functions/state.ts';
import { linesOf, OFFERS, unitOfValue, valuesOf, BUCKETS, type Row } from '../functions/values.ts';
import type { Rule } from '../rules/rule.ts';
import type { SeriesKey } from '../rules/series.ts';
import type { Settings } from '../settings.ts';
import type { Letter } from '../store/outbox.ts';
import { pack, type ExportedSeries } from './packing.ts';

const COUNTER = additive('number', 'sum', 'cumulative');
const CHANGES_PER_LETTER = 500;

/** The rule's targets that take series and are set up. */
export function seriesTargetsOf(rule: Rule, { targets }: Settings): ExportTarget[] {
  return targets.filter((target) => target !== 'kafka' && rule.export.includes(target));
}

export function lettersOf(
  rule: Rule,
  settings: Settings,
  series: Iterable<ExportedSeries>,
  { isNew }: Pick<Export, 'isNew'>,
): Letter[] {
  const payloads = [...pack(series, isNew)];
  return seriesTargetsOf(rule, settings).flatMap((target) =>
    payloads.map((payload) => ({ target, dataid: rule.dataid, payload })),
  );
}

/** Colons mark derived series by convention. The added labels keep apart all that the rule's rows keep apart. */
function identityOf(
  rule: Rule,
  { kind, unit }: SeriesKey,
  own: SeriesKey['labels'],
  value: string,
): Pick<ExportedSeries, 'name' | 'labels'> {
  const { __name__: metric = '', ...labels } = own;
  const added = { rollup_metric: metric, rollup_revision: rule.revision, rollup_kind: kind, rollup_unit: unit ?? '' };
  return {
    name: `rollup:${rule.name.replaceAll(/\W/g, '_')}:${value}`,
    labels: { ...labels, ...Object.fromEntries(Object.entries(added).filter(([, text]) => text !== '')) },
  };
}

export function minuteSeries(rule: Rule, key: SeriesKey, rows: readonly Row[]): ExportedSeries[] {
  return OFFERS[key.kind].main.flatMap((value) =>
    linesOf(rule, key, value, rows, STEP_MS.minute).map(({ labels, points }) => ({
      ...identityOf(rule, key, labels, value),
      unit: unitOfValue(key, value),
      description: `The ${value} in each minute, from the roll-up rule ${rule.name}.`,
      meaning: GAUGE,
      points: points.map(([timeMs, number]): ExportedPoint => [timeMs, 0, number]),
    })),
  );
}

export function totalSeries(rule: Rule, key: SeriesKey, value: string, point: ExportedPoint): ExportedSeries {
  return {
    ...identityOf(rule, key, key.labels, `${value}_total`),
    unit: unitOfValue(key, value),
    description: `The running ${value}, late data included, from the roll-up rule ${rule.name}.`,
    meaning: COUNTER,
    points: [point],
  };
}

/** What one round did to one minute's row. */
export interface Change {
  key: string;
  timeMs: number;
  increment: State;
  row: State;
}

/** One item of a letter for Kafka. `TOTAL` is the row so far, and `INCREMENT` this round's part of it. */
export interface RowEvent extends SeriesKey {
  dataid: number;
  rule: string;
  revision: string;
  time: number;
  event: 'TOTAL' | 'INCREMENT';
  values: Record<string, number>;
}

function* eventsOf(rule: Rule, { key: json, timeMs, increment, row }: Change): Generator<RowEvent> {
  const key = JSON.parse(json) as SeriesKey;
  for (const [event, state] of [
    ['TOTAL', row],
    ['INCREMENT', increment],
  ] as const) {
    const values = valuesOf(key.kind).flatMap((value) =>
      linesOf(rule, key, value, [[timeMs, state]], STEP_MS.minute).flatMap(({ labels, points }) =>
        points.map(
          ([, number]) => [value === BUCKETS ? `bucket_${labels.bucket ?? labels.le}` : value, number] as const,
        ),
      ),
    );
    yield {
      dataid: rule.dataid,
      rule: rule.name,
      revision: rule.revision,
      ...key,
      time: timeMs,
      event,
      values: Object.fromEntries(values),
    };
  }
}

export function changeLetters(rule: Rule, changes: readonly Change[]): Letter[] {
  return Array.from(piecesOf(changes, CHANGES_PER_LETTER), (piece) => ({
    target: 'kafka',
    dataid: rule.dataid,
    payload: JSON.stringify(piece.flatMap((change) => [...eventsOf(rule, change)])),
  }));
}
