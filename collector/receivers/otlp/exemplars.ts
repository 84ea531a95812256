import { NONE } from '../../batch/batch.ts';
import { tagsOf } from '../../wire/schema.ts';
import type { PointScan } from './points.ts';
import { OTLP } from './schema.ts';

const ExemplarTag = tagsOf(OTLP, 'Exemplar');
/** OpenMetrics allows an exemplar this many characters of label names and values. */
const MAX_LABEL_CHARACTERS = 128;

/** Adds the exemplars of the point that was just kept. */
export function readExemplars(scan: PointScan, pointEnd: number): void {
  const { reader, header } = scan;
  reader.pos = header.exemplarsAt;
  for (let end; (end = reader.seek(header.tags.exemplars, pointEnd)) >= 0;) readExemplar(scan, end);
}

function readExemplar({ reader, builder, attributes }: PointScan, end: number): void {
  const { dictionary, sets } = builder;
  const span = { tag: ExemplarTag.filteredAttributes, start: reader.pos, end };
  const hex = (): string => reader.bytes.toString('hex', reader.delimited(end), reader.pos);
  let [timeMs, traceId, spanId] = [0, '', ''];
  let value: number | undefined;
  while (reader.pos < end) {
    const tag = reader.varint(end);
    if (tag === ExemplarTag.timeUnixNano) timeMs = reader.nanosAsMillis(end);
    else if (tag === ExemplarTag.asDouble) value = reader.double(end);
    else if (tag === ExemplarTag.asInt) value = reader.signedFixed64(end);
    else if (tag === ExemplarTag.traceId) traceId = hex();
    else if (tag === ExemplarTag.spanId) spanId = hex();
    else reader.skip(tag, end);
  }
  if (value === undefined) return;

  // An id of zeros means none.
  const idLabel = (name: string, id: string): number => (/[^0]/.test(id) ? dictionary.label(name, id) : NONE);
  const ids = [idLabel('trace_id', traceId), idLabel('span_id', spanId)].filter((label) => label > NONE);
  const others = attributes
    .labelsOf(span)
    .filter((label) => label > NONE && ids.every((id) => dictionary.compareNames(id, label) !== 0));
  const characters = (label: number): number => Array.from(dictionary.nameOf(label) + dictionary.valueOf(label)).length;
  const allFit =
    others.length > 0 && [...ids, ...others].reduce((sum, label) => sum + characters(label), 0) <= MAX_LABEL_CHARACTERS;
  for (const label of allFit ? [...ids, ...others] : ids) sets.add(label);
  builder.addExemplar(sets.finishAlone(), value, timeMs);
}
