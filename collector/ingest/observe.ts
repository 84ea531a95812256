import { nameLabelOf, NONE, type Batch } from '../batch/batch.ts';
import { LabelSpans } from '../batch/label-encoding.ts';
import { temporalityOf, totalled, type PackedMeaning } from '../batch/meaning.ts';
import { metricOf, scopeOfSet } from '../batch/read.ts';
import type { Entry } from '../metadata/entry.ts';
import type { Observer } from '../metadata/observer.ts';
import { avalanche, Hash } from '../wire/hash.ts';

const scopeHash = new Hash();
const valueHash = new Hash();
const keyHash = new Hash();
const spans = new LabelSpans();

/** Entries are probed in groups, so that their cache misses overlap. */
const GROUP = 64;
const fingerprints = new Int32Array(4 * GROUP);
/** For each fingerprint in the group: its point, part and meaning. */
const origins = new Int32Array(3 * GROUP);
const fingerprint = new Int32Array(4);

/** Many families may share one description, so a long text is hashed once for each Batch. */
const LONG_TEXT_BYTES = 512;
const longTexts = new Map<number, Hash>();

function addText(hash: Hash, { text, textStart }: Batch, id: number): Hash {
  if (id === NONE) return hash.addWord(0);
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
  if (longTexts.size > 0) longTexts.clear();
  probeGroup(batch, dataid, observer, probeFullGroups(batch, dataid, observer, totalsDeltas));
}

/**
 * Returns the size of the last group, which is not full. The caller probes that: V8 compiles this loop while it runs,
 * and would throw the result away on reaching code after it.
 */
function probeFullGroups(batch: Batch, dataid: number, observer: Observer, totalsDeltas: boolean): number {
  const { pointFamily, pointSet, pointShape, setService, setScopeName, shapeStart, rowPart } = batch;
  let family = -1;
  let shape = -1;
  let service = -1;
  let scopeName = -1;
  let grouped = 0;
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
    // An entry describes what backends get, which may be a running total in place of the deltas.
    const sent = batch.familyMeaning[family]!;
    const meaning = totalsDeltas ? totalled(sent) : sent;
    const temporality = temporalityOf(meaning);
    if (temporality === 'unknown') observer.skip('unknown_semantics', 1);
    if (temporality === 'unknown' || temporality === 'unstated') continue;

    hashValue(batch, family, meaning);
    for (let row = shapeStart[shape]!, part = -1; row < shapeStart[shape + 1]!; row++) {
      if (rowPart[row] === part) continue;
      part = rowPart[row]!;
      addText(keyHash.reset(scopeHash.low, scopeHash.high), batch, nameLabelOf(batch, family, part));
      addToGroup(grouped++, point, part, meaning);
      if (grouped < GROUP) continue;
      probeGroup(batch, dataid, observer, grouped);
      grouped = 0;
    }
  }
  return grouped;
}

function hashValue(batch: Batch, family: number, meaning: PackedMeaning): void {
  valueHash.reset().addWord(meaning).addWord(batch.familyIntervalMs[family]!);
  addText(valueHash, batch, batch.familyOriginalName[family]!);
  addText(valueHash, batch, batch.familyUnit[family]!);
  addText(valueHash, batch, batch.familyDescription[family]!);
}

function addToGroup(index: number, point: number, part: number, meaning: PackedMeaning): void {
  fingerprints[4 * index] = avalanche(keyHash.low);
  fingerprints[4 * index + 1] = avalanche(keyHash.high);
  fingerprints[4 * index + 2] = valueHash.low;
  fingerprints[4 * index + 3] = valueHash.high;
  origins[3 * index] = point;
  origins[3 * index + 1] = part;
  origins[3 * index + 2] = meaning;
}

function probeGroup(batch: Batch, dataid: number, observer: Observer, size: number): void {
  observer.prefetch(fingerprints, size);
  for (let index = 0; index < size; index++) {
    for (let word = 0; word < 4; word++) fingerprint[word] = fingerprints[4 * index + word]!;
    if (observer.isSettled(fingerprint)) continue;
    const entry = entryOf(batch, dataid, origins[3 * index]!, origins[3 * index + 1]!, origins[3 * index + 2]!);
    observer.observe(fingerprint, entry);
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
