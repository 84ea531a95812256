import { Counter, Gauge, type Registry } from 'prom-client';

export interface AlarmMetrics {
  notices: Counter<'destination' | 'outcome'>;
  waiting: Gauge<'destination' | 'dataid'>;
  failures: Counter<'task'>;
}

export function alarmMetrics(registry: Registry): AlarmMetrics {
  const registers = [registry];
  return {
    notices: new Counter({
      name: 'metricmeta_alarm_notifications_total',
      help: 'Notifications that were `sent`, or lost as `refused`, `expired` or `destination_removed`.',
      labelNames: ['destination', 'outcome'],
      registers,
    }),
    waiting: new Gauge({
      name: 'metricmeta_alarm_waiting_notifications',
      help: 'Notifications that an earlier round could not deliver. One collector reports each DataID.',
      labelNames: ['destination', 'dataid'],
      registers,
    }),
    failures: new Counter({
      name: 'metricmeta_alarm_failures_total',
      help: 'Failed attempts to `read` rows, use the `store` or `send`. Each is tried again.',
      labelNames: ['task'],
      registers,
    }),
  };
}
