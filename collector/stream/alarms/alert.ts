import type { AlertAnswer } from '../../../contract/alarm-answers.ts';
import { OWN_LABELS, type Alarm } from '../../../contract/alarm.ts';
import { cutToBytes } from '../../wire/cut-text.ts';
import type { Breach } from './breaches.ts';

/** One series' time of firing for one alarm. It is stored as JSON, so a field is never renamed. */
export interface Alert extends AlertAnswer {
  /** See `Breach`. */
  series: string;
  /** The end of the first window in which the condition was false, while `keep_firing` holds the alert. */
  clearSince?: number;
  /** The destinations that believe it fires, and when each was last told. */
  told: [destination: string, atMs: number][];
}

/** What a destination is to be told. It is stored as JSON too. */
export interface Notice {
  destination: string;
  /** It is resolved if it has `ended`. */
  alert: AlertAnswer;
}

/** Senders choose a series' labels, and a notification must stay a size that chat tools and pagers take. */
export const MAX_LABEL_BYTES = 512;
const MAX_MESSAGE_BYTES = 2048;

export function answerOf({ series: _series, clearSince: _clearSince, told: _told, ...answer }: Alert): AlertAnswer {
  return answer;
}

/** A series' label whose name is taken becomes `exported_…`, so that two series never look like one. */
export function labelsFor({ labels: added = {} }: Alarm, { labels }: Breach): Record<string, string> {
  const own = Object.entries(labels).map(([given, value]): [string, string] => {
    const name = given === '__name__' ? 'metric_name' : given;
    const isTaken = OWN_LABELS.includes(name) || Object.hasOwn(added, name);
    return [isTaken ? `exported_${name}` : name, cutToBytes(value, MAX_LABEL_BYTES)];
  });
  const all = [...own, ...Object.entries(added)].filter(([, value]) => value !== '');
  return Object.fromEntries(all.sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** The labels that a destination sees. */
export function sentLabelsOf(dataid: number, { rule, alarm, labels }: AlertAnswer): Record<string, string> {
  return { ...labels, alertname: alarm, dataid: String(dataid), rule };
}

export function messageFor(rule: string, alarm: Alarm, { labels, value }: Breach): string {
  const shown = String(Number.isInteger(value) ? value : Number(value.toPrecision(6)));
  const fill = (whole: string, name: string): string => {
    if (name === 'value') return shown;
    return Object.hasOwn(labels, name) ? cutToBytes(labels[name]!, MAX_LABEL_BYTES) : whole;
  };
  if (alarm.message !== undefined) return cutToBytes(alarm.message.replace(/\{([^{}]+)\}/g, fill), MAX_MESSAGE_BYTES);

  const bound = value > (alarm.above ?? Infinity) ? `above ${alarm.above}` : `below ${alarm.below}`;
  return `${alarm.value === undefined ? rule : `${alarm.value} of ${rule}`} is ${shown}, ${bound}`;
}
