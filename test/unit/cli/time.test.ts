import { expect, it } from 'vitest';
import { parseTime } from '../../../cli/rollup/time.ts';

const NOW = Date.UTC(2027, 0, 31, 12);
const HOUR = 3_600_000;

it.each([
  ['now', NOW],
  ['6h', NOW - 6 * HOUR],
  [' now-1h30m ', NOW - 1.5 * HOUR],
  ['0', 0],
  [String(NOW), NOW],
  [String(NOW / 1000), NOW],
  ['2027-01-31', NOW - 12 * HOUR],
  ['2027-01-31 20:00:00 +0800', NOW],
  ['2027-01-31t12:00:00.250z', NOW + 250],
])('reads %j', (text, ms) => expect(parseTime(text, '--from', -1, NOW)).toBe(ms));

it.each([
  ['6', 'is not a time'],
  ['01/02/2027', 'is not a time'],
  ['2027-01-31T12:00', 'has no time zone'],
  ['2027-02-30', 'is not in the calendar'],
  ['2027-13-01', 'is not in the calendar'],
])('refuses %j', (text, cause) => expect(() => parseTime(text, '--from', -1, NOW)).toThrow(cause));
