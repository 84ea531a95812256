import { expect, it } from 'vitest';
import { labelsFor, messageFor } from '../../../collector/stream/alarms/alert.ts';
import { findBreaches } from '../../../collector/stream/alarms/breaches.ts';
import { urlOf } from '../../../collector/stream/alarms/payloads.ts';
import { rollupSchema } from '../../../contract/rollup.ts';

const UNTIL_MS = 6_000_000;
const _ = undefined;

/** A series whose last value is that of the window's last minute. */
const series = (values, labels = {}) => ({
  labels,
  points: values.flatMap((value, at) => (value === _ ? [] : [[UNTIL_MS - (values.length - at) * 60_000, value]])),
});
const find = (all, test) =>
  findBreaches(all, { window: 5, count: 1, untilMs: UNTIL_MS, firing: [], limit: 100, ...test });

it.each([
  ['two of five are not three', [1000, 1100, 1200, 1000, 500], { above: 1000, count: 3 }, _],
  ['three of five are, and the latest gives the value', [2000, 1500, 1200, 1000, 500], { above: 1000, count: 3 }, 1200],
  ['a minute before the window does not count', [9, 0, 0, 0, 0, 0], { above: 1 }, _],
  ['a value under below counts', [5, -1], { below: 0 }, -1],
  ['a value between the bounds does not', [1, 9], { below: 1, above: 9 }, _],
  ['a minute with no row does not count', [5, _, _], { below: 1 }, _],
  ['unless it has a value', [5, _, _], { below: 1, missing_as: 0, count: 2 }, 0],
  ['which holds after the last row has left the window', [5, _, _, _, _, _, _], { below: 1, missing_as: 0 }, 0],
  ['but not before the first row', [_, _, _, _, 5], { below: 1, missing_as: 0 }, _],
  ['NaN never counts', [NaN], { above: 0, below: 0 }, _],
])('%s', (_name, values, test, value) => {
  expect(find([series(values)], test).breaches[0]?.value).toBe(value);
});

it('keeps the series that fire when more than the limit would', () => {
  const all = ['a', 'b', 'c', 'd'].map((pod) => series([2], { pod }));
  const firing = [find(all, { above: 1 }).breaches[3].series];
  const { breaches, leftOut } = find(all, { above: 1, firing, limit: 2 });
  expect([breaches.map(({ labels }) => labels.pod), leftOut]).toEqual([['d', 'a'], 2]);
});

it('takes series that differ only in unit, or in the order of their labels, for one', () => {
  expect(find([series([2], { a: '1', b: '2' }), series([3], { b: '2', a: '1' })], { above: 1 }).breaches).toHaveLength(
    1,
  );
});

it("renames a series' label whose name is taken", () => {
  const labels = { __name__: 'up', severity: 'error', dataid: '7', zone: '' };
  expect(labelsFor({ labels: { severity: 'page' } }, { labels })).toEqual({
    metric_name: 'up',
    exported_severity: 'error',
    exported_dataid: '7',
    severity: 'page',
  });
});

it('fills a message once, with nothing but the value and labels', () => {
  const breach = { labels: { pod: '{value} $&' }, value: 2 / 3 };
  expect(messageFor('r', { message: '{pod}: {value} {constructor}' }, breach)).toBe(
    '{value} $&: 0.666667 {constructor}',
  );
  expect(messageFor('latency', { value: 'p99', above: 5, below: 1 }, breach)).toBe(
    'p99 of latency is 0.666667, below 1',
  );
});

it.each(['/am', '/am/', '/am/api/v2', '/am/api/v2/alerts'])('finds the API of an Alertmanager at %s', (path) => {
  expect(urlOf({ type: 'alertmanager', url: `http://host${path}` })).toBe('http://host/am/api/v2/alerts');
});

it.each([
  [{ name: 'a' }, 'give above, below or both'],
  [{ name: 'a', above: 1, below: 2 }, 'every value would count'],
  [{ name: 'a', above: 1, count: 6 }, 'must not be more than window'],
  [{ name: 'a', above: 1, window: '5m' }, 'a number of minutes'],
  [{ name: 'a', above: 1, url: 'http://host' }, 'url'],
  [{ name: 'a', above: 1, destinations: ['http://host'] }, 'letters, digits'],
  [{ name: 'a', above: 1, labels: { dataid: '2' } }, 'is set by the collector'],
])('refuses the alarm %j', (alarm, message) => {
  expect(rollupSchema.safeParse({ name: 'r', dataid: 1, alarms: [alarm] }).error.message).toContain(message);
});
