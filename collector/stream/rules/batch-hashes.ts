import type { Batch } from '../../batch/batch.ts';
import { LabelSpans } from '../../batch/label-encoding.ts';
import { bytesOf, type Bytes } from '../../wire/bytes.ts';
import { StableHash } from './stable-hash.ts';

const hash = new StableHash();
const spans = new LabelSpans();
let nextSerial = 1;

function hashName(text: Bytes, start: number, end: number): number {
  return hash.reset().addBytes(text, start, end).finish().low || 1;
}

/** Some label names, for telling labels apart without strings. Now and then it has one more than it was given. */
export class NameSet {
  readonly #hashes: Int32Array;
  readonly #mask: number;

  constructor(names: Iterable<string>) {
    this.#hashes = Int32Array.from(names, (name) => hashName(bytesOf(Buffer.from(name)), 0, Buffer.byteLength(name)));
    this.#mask = this.#hashes.reduce((mask, name) => mask | (1 << name), 0);
  }

  has(name: number): boolean {
    if ((this.#mask & (1 << name)) === 0) return false;
    for (let at = 0; at < this.#hashes.length; at++) if (this.#hashes[at] === name) return true;
    return false;
  }
}

/** At least `length` zeros, in `words` if that is of a fitting size. */
function cleared(words: Int32Array, length: number): Int32Array {
  return length > words.length || words.length > 64 * length + 65_536
    ? new Int32Array(2 * length)
    : words.fill(0, 0, length);
}

/** Hashes of one Batch's parts, each worked out once for all rules. Methods add theirs to `low` and `high`. */
export class BatchHashes {
  batch!: Batch;
  /** Added to a set's number, this tells it from those of every other Batch. */
  firstSerial = 0;
  low = 0;
  high = 0;
  // 0 means "not worked out yet".
  #names: Int32Array = new Int32Array(0);
  #labels: Int32Array = new Int32Array(0);
  #sets: Int32Array = new Int32Array(0);
  #families: Int32Array = new Int32Array(0);

  open(batch: Batch): this {
    this.batch = batch;
    this.firstSerial = nextSerial;
    nextSerial += batch.setStart.length;
    this.#names = cleared(this.#names, batch.textStart.length);
    this.#labels = cleared(this.#labels, 2 * batch.textStart.length);
    this.#sets = cleared(this.#sets, 2 * batch.setStart.length);
    this.#families = cleared(this.#families, 2 * batch.familyName.length);
    return this;
  }

  start(low = 0, high = 0): this {
    this.low = low;
    this.high = high;
    return this;
  }

  /** A label, or any other entry of the dictionary. */
  addText(id: number): this {
    const labels = this.#labels;
    if (labels[2 * id] === 0) {
      this.#hashText(hash.reset(), id).finish();
      labels[2 * id] = hash.low;
      labels[2 * id + 1] = hash.high;
    }
    return this.#add(labels, id);
  }

  /** All of a set's labels. */
  addSet(set: number): this {
    const sets = this.#sets;
    if (sets[2 * set] === 0) {
      const { low, high } = this;
      const { setStart, setLabels } = this.batch;
      this.start();
      for (let at = setStart[set]!; at < setStart[set + 1]!; at++) this.addText(setLabels[at]!);
      sets[2 * set] = this.low;
      sets[2 * set + 1] = this.high;
      this.start(low, high);
    }
    return this.#add(sets, set);
  }

  /** Those of a set's labels that have one of these names. */
  addNamed(set: number, wanted: NameSet): this {
    const { setStart, setLabels } = this.batch;
    const names = this.#names;
    for (let at = setStart[set]!; at < setStart[set + 1]!; at++) {
      const label = setLabels[at]!;
      if (wanted.has(names[label]! || this.#hashNameOf(label))) this.addText(label);
    }
    return this;
  }

  /** A family's names, unit and meaning. */
  addFamily(family: number): this {
    const families = this.#families;
    if (families[2 * family] === 0) {
      const { familyName, familyOriginalName, familyUnit, familyMeaning } = this.batch;
      this.#hashText(hash.reset().addWord(familyMeaning[family]!), familyName[family]!);
      this.#hashText(hash, familyOriginalName[family]!);
      this.#hashText(hash, familyUnit[family]!).finish();
      families[2 * family] = hash.low;
      families[2 * family + 1] = hash.high;
    }
    return this.#add(families, family);
  }

  #add(hashes: Int32Array, index: number): this {
    this.low = (this.low + hashes[2 * index]!) | 0;
    this.high = (this.high + hashes[2 * index + 1]!) | 0;
    return this;
  }

  #hashText(into: StableHash, id: number): StableHash {
    const { text, textStart } = this.batch;
    return into.addBytes(text, textStart[id]!, textStart[id + 1]!);
  }

  #hashNameOf(label: number): number {
    const { text, textStart } = this.batch;
    const { nameStart, nameEnd } = spans.locate(text.bytes, textStart[label]!);
    return (this.#names[label] = hashName(text, nameStart, nameEnd));
  }
}
