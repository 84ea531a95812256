import { nameLabelOf, NONE, type Batch } from '../batch/batch.ts';
import { LabelSpans } from '../batch/label-encoding.ts';
import { temporalityOf, totalled, type PackedMeaning } from '../batch/meaning.ts';
import { metricOf, scopeOfSet } from '../batch/read.ts';
import { NATIVE_SHAPE } from '../batch/shapes.ts';
import type { Entry } from '../metadata/entry.ts';
import type { Observer } from '../metadata/observer.ts';
import { avalanche, Hash } from '../wire/hash.ts';

const scopeHash = new Hash();
const valueHash = new Hash();
const keyHash = new Hash();
const spans = new LabelSpans();
const fingerprint = new Int32Array(4);

/** Many families may share one description, so a long text is hashed once for each Batch. */
const LONG_TEXT_BYTES = 512;
const longTexts = new Map<number, Hash>();

function addText(hash: Hash, { text, textStart }: Batch, id: number): Hash {
  const start = textStart[id]!;
  const end = textStart[id + 1]!;
  if (end - start < LONG_TEXT_BYTES) return hash.addBytes(text, start, end);
  const known = longTexts.get(id) ?? new Hash().addBytes(text, start, end);
  longTexts.set(id, known);
  return hash.addWord(known.low).addWord(known.high);
}

function addLabelValue(hash: Hash, { text, textStart }: Batch, label: number): Hash {
  if (label === NONE) return hash.addWord(0);
  return hash.addBytes(text, spans.locate(text.bytes, textStart[label]!).valueStart, textStart[label + 1]!);
}

/** Shows the metadata pipeline each entry in a Batch: as a fingerprint, and in full only if it asks. */
export function observe(batch: Batch, dataid: number, observer: Observer, totalsDeltas = false): void {
  const { pointFamily, pointSet, pointShape, setService, setScopeName } = batch;
  if (longTexts.size > 0) longTexts.clear();
  let [family, shape, service, scopeName] = [-1, -1, -1, -1];
  for (let point = 0; point < pointFamily.length; point++) {
    const set = pointSet[point]!;
    if (setService[set] !== service || setScopeName[set] !== scopeName) {
      service = setService[set]!;
      scopeName = setScopeName[set]!;
      addLabelValue(addLabelValue(scopeHash.reset().addWord(dataid), batch, service), batch, scopeName);
    } else if (pointFamily[point] === family && pointShape[point] === shape) {
      continue;
    }
    family = pointFamily[point]!;
    shape = pointShape[point]!;
    const meaning = batch.familyMeaning[family]!;
    // An entry describes what backends get, which may be a running total in place of the deltas.
    observeFamily(batch, dataid, observer, point, totalsDeltas && shape !== NATIVE_SHAPE ? totalled(meaning) : meaning);
  }
}

function observeFamily(batch: Batch, dataid: number, observer: Observer, point: number, meaning: PackedMeaning): void {
  const family = batch.pointFamily[point]!;
  const temporality = temporalityOf(meaning);
  if (temporality === 'unstated') return;
  if (temporality === 'unknown') return observer.skip('unknown_semantics', 1);

  valueHash.reset().addWord(meaning).addWord(batch.familyIntervalMs[family]!);
  addText(valueHash, batch, batch.familyOriginalName[family]!);
  addText(valueHash, batch, batch.familyUnit[family]!);
  addText(valueHash, batch, batch.familyDescription[family]!);
  fingerprint[2] = avalanche(valueHash.low);
  fingerprint[3] = avalanche(valueHash.high);

  const shape = batch.pointShape[point]!;
  let part = -1;
  for (let row = batch.shapeStart[shape]!; row < batch.shapeStart[shape + 1]!; row++) {
    if (batch.rowPart[row] === part) continue;
    part = batch.rowPart[row]!;
    addText(keyHash.reset(scopeHash.low, scopeHash.high), batch, nameLabelOf(batch, family, part));
    fingerprint[0] = avalanche(keyHash.low);
    fingerprint[1] = avalanche(keyHash.high);
    if (!observer.isSettled(fingerprint)) observer.observe(fingerprint, entryOf(batch, dataid, point, part, meaning));
  }
}

function entryOf(batch: Batch, dataid: number, point: number, part: number, meaning: PackedMeaning): Entry {
  const { scopeType, scope } = scopeOfSet(batch, batch.pointSet[point]!);
  const { metric, name, description, unit, temporality, intervalMs, originalType, type, usage } = metricOf(
    batch,
    batch.pointFamily[point]!,
    part,
    meaning,
  );
  return {
    dataid,
    scopeType,
    scope,
    metric,
    name,
    description,
    unit,
    temporality: temporality as Entry['temporality'],
    intervalMs,
    originalType,
    type,
    usage,
  };
}
