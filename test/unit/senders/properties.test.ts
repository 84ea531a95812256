/** Generated metrics, written by plain encoders, must come out as their plain expansion; damaged ones must do no harm. */
import * as fc from 'fast-check';
import { compressSync } from 'snappy';
import { describe, expect, it } from 'vitest';
import { parseNumber } from '../../../collector/receivers/pushgateway/decimal.ts';
import { parseGroupingKey } from '../../../collector/receivers/pushgateway/grouping-key.ts';
import { unpackerFor } from '../../../collector/receivers/unpack.ts';
import { RequestError } from '../../../collector/wire/request-error.ts';
import { seriesText } from '../../support/remote-write.ts';
import { scanFamilies, scanText, scanWrite } from '../../support/scanned.ts';
import { encodeFamilies, encodeWrite, labelList, SNAPPY_STREAM } from '../../support/senders.ts';

const OPTIONS = { utf8Names: true };

// Small alphabets make labels repeat, and be prefixes of each other, which is what the caches act on.
const labelValue = fc.string({ unit: fc.constantFrom(...'ab"\\\n{},=# é订'.split('')), minLength: 1, maxLength: 4 });
const labels = fc.dictionary(fc.constantFrom('a', 'ab', 'Z', 'zone', 'a.b', '_x', 'l', 'lee'), labelValue);
/** Whole sets repeat too, and begin alike. A plain number may have the labels that a histogram or summary keeps apart. */
const SETS = [{ a: 'x' }, { a: 'x', b: 'y' }, { a: 'x', b: 'y', c: 'z' }];
const NUMBER_SETS = [...SETS, { a: 'x', le: '0.25' }, { a: 'x', quantile: '0.25', b: 'y' }, { le: '0.25' }];
const pointWith = (sets) =>
  fc.record({
    labels: fc.oneof(labels, fc.constantFrom(...sets)),
    value: fc.oneof(fc.double(), fc.integer()),
    steps: fc.array(fc.nat(9), { maxLength: 3 }),
  });
const familyOf = (types, sets) =>
  fc.record({
    name: fc.constantFrom('m', 'mm', 'm_a', 'm:a', 'm.a', '订"\\'),
    type: fc.constantFrom(...types),
    points: fc.uniqueArray(pointWith(sets), { minLength: 1, maxLength: 6, selector: (one) => seriesText(one.labels) }),
  });
const family = fc.oneof(
  familyOf(['counter', 'gauge', 'unknown'], NUMBER_SETS),
  familyOf(['histogram', 'summary'], SETS),
);
const families = fc.uniqueArray(family, { maxLength: 5, selector: ({ name }) => name });

const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);
const boundsOf = (steps: number[]) =>
  steps.map((_, at) => ({ bound: (at + 1) / 4, total: sum(steps.slice(0, at + 1)) }));

/** The samples that a family stands for, each as `[labels, value]`. */
function expand({ name, type, points }) {
  return points.flatMap(({ labels, value, steps }) => {
    const row = (suffix, number, more = {}) => [{ __name__: name + suffix, ...labels, ...more }, number];
    const bounded = (suffix, key) =>
      boundsOf(steps).map(({ bound, total }) => row(suffix, total, { [key]: String(bound) }));
    const totals = [row('_sum', value), row('_count', sum(steps))];
    if (type === 'summary') return [...bounded('', 'quantile'), ...totals];
    if (type === 'histogram')
      return [...bounded('_bucket', 'le'), row('_bucket', sum(steps), { le: '+Inf' }), ...totals];
    return [row('', value)];
  });
}

const linesOf = (rows) => rows.map(([labels, value]) => `${seriesText(labels)} ${value}`).sort();
const pointsIn = (all) => sum(all.map(({ points }) => points.length));

function toText(all, rows, isReversed = (_at: number) => false) {
  const spell = (name: string) => (/^[\w:]+$/.test(name) ? name : JSON.stringify(name));
  const lines = rows.map(([{ __name__, ...labels }, value], at) => {
    const pairs = Object.entries(labels).map(([name, text]) => `${spell(name)}=${JSON.stringify(text)}`);
    const isQuoted = spell(__name__) !== __name__;
    if (isQuoted) pairs.unshift(spell(__name__));
    return `${isQuoted ? '' : __name__}{${(isReversed(at) ? pairs.reverse() : pairs).join()}} ${value}\n`;
  });
  return [...all.map(({ name, type }) => `# TYPE ${spell(name)} ${type}\n`), ...lines].join('');
}

function toFamilies(all) {
  const dataOf = (type, { value, steps }) => {
    const totals = { count: sum(steps), sum: value };
    const rows = boundsOf(steps);
    if (type === 'histogram')
      return { histogram: { ...totals, buckets: rows.map(({ bound, total }) => ({ upperBound: bound, total })) } };
    if (type === 'summary')
      return { summary: { ...totals, quantiles: rows.map(({ bound, total }) => ({ quantile: bound, value: total })) } };
    return { [type === 'unknown' ? 'untyped' : type]: { value } };
  };
  const metricOf = (type) => (one) => ({ labels: labelList(one.labels), ...dataOf(type, one) });
  return encodeFamilies(all.map(({ name, type, points }) => ({ name, type, metrics: points.map(metricOf(type)) })));
}

const toSeries = (rows, more = {}) =>
  rows.map(([labels, value]) => ({ labels, samples: [{ value, timestamp: 5 }], ...more }));

const withRows = (pick) => families.chain((all) => fc.tuple(fc.constant(all), pick(all.flatMap(expand))));
const shuffled = withRows((rows) => fc.shuffledSubarray(rows, { minLength: rows.length }));

describe('what is sent comes out', () => {
  it('from text, as whole points, in any order of lines and labels', async () => {
    await fc.assert(
      fc.property(shuffled, fc.func(fc.boolean()), ([all, rows], isReversed) => {
        const scanned = scanText(toText(all, rows, isReversed), OPTIONS);
        expect(scanned).toMatchObject({ lines: linesOf(rows), points: pointsIn(all) });
      }),
      { numRuns: 300 },
    );
  });

  it('from text with any lines missing, with nothing added', async () => {
    await fc.assert(
      fc.property(withRows(fc.subarray), ([all, rows]) => {
        expect(scanText(toText(all, rows), OPTIONS).lines).toEqual(linesOf(rows));
      }),
      { numRuns: 300 },
    );
  });

  it('from protobuf, as whole points', async () => {
    await fc.assert(
      fc.property(families, (all) => {
        const expected = { lines: linesOf(all.flatMap(expand)), points: pointsIn(all) };
        expect(scanFamilies(toFamilies(all), OPTIONS)).toMatchObject(expected);
      }),
    );
  });

  it.each([1, 2])('from remote write %i', async (version) => {
    await fc.assert(
      fc.property(shuffled, ([, rows]) => {
        expect(scanWrite(version, toSeries(rows))).toMatchObject({ lines: linesOf(rows), rejected: [] });
      }),
    );
  });

  it('from a request that outgrows every table, and from the small one after it', () => {
    const rows = Array.from({ length: 70_000 }, (_, at) => [
      { __name__: `m${at % 999}`, a: `${at}`, b: `${at % 7}` },
      at,
    ]);
    for (const some of [rows, rows.slice(0, 3)]) {
      expect(scanText(toText([], some)).lines.join()).toBe(linesOf(some).join());
    }
  });

  it('for a decimal, as Number reads it', async () => {
    const decimals = fc.stringMatching(/^[+-]?\d{1,18}(\.\d{0,18})?(e[+-]?\d\d?)?$/);
    await fc.assert(
      fc.property(decimals, (text) => Object.is(parseNumber(Buffer.from(text), 0, text.length), Number(text))),
      { numRuns: 5000 },
    );
  });
});

describe('damaged input is refused or read, and what is read is valid remote write', () => {
  const byte = fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from('\0\n\r"\\{},=# ')));
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(3), fc.array(byte, { maxLength: 3 })), {
    minLength: 1,
    maxLength: 4,
  });
  const damage = (body, list) =>
    Buffer.from(
      list.reduce((bytes, [at, cut, more]) => bytes.toSpliced(at % (bytes.length + 1), cut, ...more), [...body]),
    );

  const exemplars = [{ labels: { id: 'x' }, value: 1 }];
  const side = { positiveSpans: [{ length: 1 }], positiveDeltas: [1] };
  const more = { exemplars, histograms: [side], metadata: { type: 'histogram', help: 'h' } };
  const writeOf = (version) => (all) =>
    encodeWrite(version, [
      ...toSeries(all.flatMap(expand).slice(0, 4), more),
      { labels: { __name__: 'm' }, exemplars },
    ]);
  const native = encodeFamilies([
    { name: 'n', metrics: [{ histogram: { ...side, exemplars: [{ labels: labelList({ id: 'x' }) }] } }] },
  ]);
  const extraLines = '# HELP x y\\n\nx 1 2 # {a="b"} 1 2\ntrpc_x{_name="a",_type="histogram"} 1\n';

  it.each([
    ['text', (all) => Buffer.from(extraLines + toText(all, all.flatMap(expand).slice(0, 12))), scanText],
    ['protobuf', (all) => Buffer.concat([native, toFamilies(all.slice(0, 1))]), scanFamilies],
    ['remote write 1', writeOf(1), (body) => scanWrite(1, body)],
    ['remote write 2', writeOf(2), (body) => scanWrite(2, body)],
    ['a snappy stream', () => SNAPPY_STREAM, unpackerFor('snappy', 1000)],
    ['a snappy block', () => compressSync('a 1\n'.repeat(9)), unpackerFor('snappy', 1000)],
    [
      'a path',
      () => Buffer.from('a/b@base64/YQ==/c/d'),
      (body) => parseGroupingKey(`/metrics/job/${encodeURI(body.toString())}`),
    ],
  ])('in %s', async (_, encode, read) => {
    let refusals = 0;
    await fc.assert(
      fc.property(families, fc.array(edits, { minLength: 10, maxLength: 10 }), (all, lists) => {
        const body = encode(all);
        for (const list of lists) {
          try {
            read(damage(body, list));
          } catch (error) {
            if (!(error instanceof RequestError)) throw error;
            refusals++;
          }
        }
      }),
      { numRuns: 400 },
    );
    expect(refusals).toBeGreaterThan(100);
  });
});
