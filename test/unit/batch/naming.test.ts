import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { FLOAT_COLUMNS, ID_COLUMNS } from '../../../collector/batch/batch.ts';
import { formatBound, LABEL_NAMES, METRIC_NAMES, normalise } from '../../../collector/batch/naming.ts';
import { spellUsual } from '../../../collector/batch/usual-names.ts';
import { bytesOf } from '../../../collector/wire/bytes.ts';
import { anyGlob } from '../../../contract/globs.ts';
import { buildBatch } from '../../support/convert.ts';

it.each([
  ['a..b--c', 'a_b_c'],
  ['.a.b.', 'a_b'],
  ['a_.b', 'a__b'],
  ['ns:x/y', 'ns:x_y'],
  ['请求.耗时(ms)', '请求_耗时_ms'],
  ['%%%', ''],
])('normalises %s to %s', (name, normal) => expect(normalise(name, METRIC_NAMES)).toBe(normal));

it('spells bytes as it does strings, and passes only unusual names on to those', async () => {
  const out = bytesOf(Buffer.alloc(200));
  const unit = fc.oneof(fc.constantFrom(...'azAZ09_:.'.split('')), fc.string({ unit: 'binary-ascii', maxLength: 1 }));
  const names = fc.oneof(
    fc.string({ unit }),
    fc.string({ unit: fc.constantFrom(...'aaaaaaab_:.é'.split('')), maxLength: 30 }),
  );
  const rulesets = fc.constantFrom(METRIC_NAMES, LABEL_NAMES);
  const spellings = fc.constantFrom('normalise', 'escape');
  const property = fc.property(names, fc.nat(5), rulesets, spellings, (name, start, rules, spelling) => {
    const source = bytesOf(Buffer.from('.'.repeat(start) + name));
    const normal = normalise(name, rules);
    const keepsLength = spelling === 'normalise' ? normal.length === name.length : normal === name;
    const isUsual = spellUsual(source, start, source.bytes.length, rules, spelling, out, 3);
    expect(isUsual).toBe(keepsLength && !/^\d|é|^$/.test(name));
    if (isUsual) expect(out.bytes.toString('utf8', 3, 3 + name.length)).toBe(normal);
  });
  await fc.assert(property, { numRuns: 5000 });
});

it('writes a bound in the shortest plain decimal that reads back the same', async () => {
  expect([1, 0.005, 1e-7, -1.5e-7, 2.5e6, 1e21, -0, Infinity].map(formatBound)).toEqual([
    '1',
    '0.005',
    '0.0000001',
    '-0.00000015',
    '2500000',
    '1000000000000000000000',
    '0',
    '+Inf',
  ]);
  const property = fc.property(fc.double({ noNaN: true, noDefaultInfinity: true }), (bound) => {
    expect(formatBound(bound)).toMatch(/^-?\d+(\.\d*[1-9])?$/);
    expect(Number(formatBound(bound))).toBe(bound + 0);
  });
  await fc.assert(property, { numRuns: 1000 });
});

it('matches globs as the equivalent regular expression does', async () => {
  const word = (letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 7 });
  const property = fc.property(word(['a', '😀', '*', '?']), word(['a', '😀', '*']), (glob, name) => {
    expect(anyGlob([glob])(name)).toBe(
      new RegExp(`^${glob.replaceAll('?', '.').replaceAll('*', '.*')}$`, 'u').test(name),
    );
  });
  await fc.assert(property, { numRuns: 2000 });
});

it('matches globs of any length, and those that make a search go back over a long name', async () => {
  const piece = fc.record({
    text: fc.string({ unit: fc.constantFrom('a', 'b', '😀'), maxLength: 3 }),
    hide: fc.nat(9),
  });
  const property = fc.property(fc.array(piece, { maxLength: 150, size: 'max' }), (pieces) => {
    const name = pieces.map(({ text }) => text).join('');
    const glob = pieces.map(({ text, hide }) => ['*', text.replaceAll(/./gu, '?')][hide] ?? text).join('');
    expect([anyGlob([glob])(name), anyGlob([`${glob}c*`])(name)]).toEqual([true, false]);
  });
  await fc.assert(property);
  const matches = anyGlob([`*${'a'.repeat(253)}b*`]);
  const run = 'a'.repeat(2 ** 20);
  expect([run, `${run}b`, `${run.slice(0, 252)}b`].map(matches)).toEqual([false, true, false]);
});

it('decodes columns in the order in which they are stored', () => {
  const columns = [...FLOAT_COLUMNS, ...ID_COLUMNS];
  expect(Object.keys(buildBatch(() => {}).batch).slice(0, columns.length)).toEqual(columns);
});
