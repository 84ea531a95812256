import { Wire, type ProtoReader } from '../../wire/proto-reader.ts';
import { REMOTE_WRITE } from '../../wire/remote-write.ts';
import { packed, tagsOf } from '../../wire/schema.ts';

const HistogramTag = tagsOf(REMOTE_WRITE, 'Histogram');
const SpanTag = tagsOf(REMOTE_WRITE, 'BucketSpan');

const CUSTOM_BUCKETS_SCHEMA = -53;
/** Wider than what is in use, since Prometheus keeps these for later exponential schemas. */
const [MIN_SCHEMA, MAX_SCHEMA] = [-9, 52];

const isRunOf = (numberTag: number, tag: number): boolean => tag === numberTag || tag === packed(numberTag);

/**
 * Whether the `Histogram` message at the reader's position has a known schema, and a bucket for each that its spans
 * name, so that readers of the Batch can trust it. https://prometheus.io/docs/specs/native_histograms/
 */
export function isSoundNativeHistogram(reader: ProtoReader, end: number): boolean {
  let [schema, negativesOwed, positivesOwed] = [0, 0, 0];
  while (reader.pos < end) {
    const tag = reader.varint(end);
    if (tag === HistogramTag.schema) schema = reader.signedVarint(end);
    else if (tag === HistogramTag.negativeSpans) negativesOwed += spanLength(reader, reader.enter(end));
    else if (tag === HistogramTag.positiveSpans) positivesOwed += spanLength(reader, reader.enter(end));
    else if (isRunOf(HistogramTag.negativeDeltas, tag)) negativesOwed -= count(reader, tag, Wire.Varint, end);
    else if (isRunOf(HistogramTag.positiveDeltas, tag)) positivesOwed -= count(reader, tag, Wire.Varint, end);
    else if (isRunOf(HistogramTag.negativeCounts, tag)) negativesOwed -= count(reader, tag, Wire.Fixed64, end);
    else if (isRunOf(HistogramTag.positiveCounts, tag)) positivesOwed -= count(reader, tag, Wire.Fixed64, end);
    else if (isRunOf(HistogramTag.customValues, tag)) count(reader, tag, Wire.Fixed64, end);
    else reader.skip(tag, end);
  }
  const isKnown = schema === CUSTOM_BUCKETS_SCHEMA || (schema >= MIN_SCHEMA && schema <= MAX_SCHEMA);
  return isKnown && negativesOwed === 0 && positivesOwed === 0;
}

function spanLength(reader: ProtoReader, end: number): number {
  let length = 0;
  while (reader.pos < end) {
    const tag = reader.varint(end);
    if (tag === SpanTag.length) length = reader.varint(end);
    else reader.skip(tag, end);
  }
  return length;
}

/** Steps over a run of numbers and counts them. */
function count(reader: ProtoReader, fieldTag: number, wireType: number, end: number): number {
  let numbers = 0;
  for (const runEnd = reader.enterNumbers(fieldTag, end); reader.pos < runEnd; numbers++) {
    reader.skip((fieldTag & ~7) | wireType, runEnd);
  }
  return numbers;
}
