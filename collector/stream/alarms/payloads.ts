/**
 * What destinations are sent. A webhook gets what an Alertmanager would send it, so that existing receivers work.
 * https://prometheus.io/docs/alerting/latest/alerts_api/ and …/configuration/#webhook_config
 */
import { hash } from 'node:crypto';
import type { AlertAnswer } from '../../../contract/alarm-answers.ts';
import { repeatIntervalMs, type Destination } from '../../../contract/alarm.ts';
import { sentLabelsOf } from './alert.ts';

/** An Alertmanager resolves an alert that is not sent again in time. This outlasts a restart of every collector. */
const MIN_VALID_MS = 15 * 60_000;
const REPEATS_VALID = 4;
/** How Alertmanager writes an end that has not come. */
const NO_TIME = '0001-01-01T00:00:00Z';

type Labels = Record<string, string>;

const timeOf = (ms: number): string => new Date(ms).toISOString();
const statusOf = (isFiring: boolean): string => (isFiring ? 'firing' : 'resolved');

function describe(dataid: number, alert: AlertAnswer): { labels: Labels; annotations: Labels; startsAt: string } {
  const { id, message, value, started, silenced_by } = alert;
  return {
    labels: sentLabelsOf(dataid, alert),
    annotations: { summary: message, value: String(value), id, ...(silenced_by && { silenced_by }) },
    startsAt: timeOf(started),
  };
}

function common([first = {}, ...rest]: Labels[]): Labels {
  return Object.fromEntries(Object.entries(first).filter(([name, value]) => rest.every((one) => one[name] === value)));
}

function forWebhook({ name }: Destination, dataid: number, given: AlertAnswer[]): object {
  const alerts = given.map((alert) => {
    const described = describe(dataid, alert);
    return {
      status: statusOf(alert.ended === undefined),
      ...described,
      endsAt: alert.ended === undefined ? NO_TIME : timeOf(alert.ended),
      generatorURL: '',
      fingerprint: hash('sha256', JSON.stringify(described.labels)).slice(0, 16),
    };
  });
  return {
    version: '4',
    receiver: name,
    status: statusOf(given.some(({ ended }) => ended === undefined)),
    groupKey: `{}:{dataid="${dataid}"}`,
    groupLabels: { dataid: String(dataid) },
    commonLabels: common(alerts.map(({ labels }) => labels)),
    commonAnnotations: common(alerts.map(({ annotations }) => annotations)),
    externalURL: '',
    truncatedAlerts: 0,
    alerts,
  };
}

export function payloadOf(destination: Destination, dataid: number, alerts: AlertAnswer[], nowMs: number): object {
  if (destination.type === 'webhook') return forWebhook(destination, dataid, alerts);
  const validUntilMs = nowMs + Math.max(REPEATS_VALID * repeatIntervalMs(destination), MIN_VALID_MS);
  return alerts.map((alert) => ({ ...describe(dataid, alert), endsAt: timeOf(alert.ended ?? validUntilMs) }));
}

/** An Alertmanager's address may be given with or without the path of its API. */
export function urlOf({ type, url }: Destination): string {
  if (type === 'webhook') return url;
  const address = new URL(url);
  address.pathname = address.pathname.replace(/(\/api\/v2(\/alerts)?)?\/?$/, '/api/v2/alerts');
  return address.href;
}
