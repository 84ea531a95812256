import { duration } from '../../contract/values.ts';

const DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/i;

/** A duration counts from now, into the past or the future as `direction` says. `option` names it in errors. */
export function parseTime(given: string, option: string, direction: -1 | 1, nowMs: number): number {
  const text = given.trim();
  const refuse = (advice: string): Error => new Error(`${option}: ${JSON.stringify(given)} ${advice}`);
  if (text === 'now') return nowMs;
  if (/^(0|\d{12,15})$/.test(text)) return Number(text);
  if (/^\d{10}$/.test(text)) return Number(text) * 1000;
  const relativeMs = duration.safeParse(direction < 0 ? text.replace(/^(now)?-/, '') : text).data;
  if (relativeMs !== undefined) return Math.max(nowMs + direction * relativeMs, 0);

  const [, day, time, zone] = DATE.exec(text) ?? [];
  if (day === undefined) throw refuse('is not a time; use one such as 6h, 2027-01-31 or 2027-01-31T14:00Z');
  if (time !== undefined && zone === undefined) throw refuse('has no time zone; add Z, or an offset such as +08:00');
  const ms = Date.parse(`${day}T${time ?? '00:00'}${zone?.toUpperCase() ?? 'Z'}`);
  // Date.parse rolls 30 February over into March.
  if (Number.isNaN(ms) || !new Date(day).toISOString().startsWith(day)) throw refuse('is not in the calendar');
  return ms;
}
