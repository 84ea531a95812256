import { spawnSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { render } from '../../support/chart.ts';
import { writeFiles } from '../../support/config.ts';
import { tool } from '../../support/process.ts';

const rules = render({ prometheusRule: { enabled: true } }).find('PrometheusRule').spec;

const DROPPED = 'metricmeta_dropped_samples_total{reader="a",dataid="1",reason="refused"}';
const THROTTLED = (reason) => `bk_collector_metric_metadata_dropped_total{reason="${reason}"}`;
const spool = (used) => ({ metricmeta_spool_bytes: `${used}x30`, metricmeta_spool_max_bytes: '100x30' });
const NOTICES = (outcome) => `metricmeta_alarm_notifications_total{destination="a",outcome="${outcome}"}`;
const SECOND = 'metricmeta_config_reload_success{pod="second"}';
const WAITING = 'metricmeta_alarm_waiting_notifications{destination="a",dataid="1"}';
const drain = (remaining, queued, delivered = '_') => ({
  metricmeta_drain_remaining_seconds: `60x20 ${remaining}`,
  'metricmeta_queued_samples{reader="a",dataid="1"}': `900x20 ${queued}`,
  'metricmeta_delivered_samples_total{reader="a",dataid="1"}': `_x21 ${delivered}`,
});
const STUCK = drain('40 25 10 stale', '900 900 900 stale');

/** The alert, whether it fires after 30 minutes, and the series, one value a minute or at the given interval. */
const cases = [
  ['DataDropped', true, 'a counter that rises', { [DROPPED]: '5x25 9x4' }],
  ['DataDropped', true, 'a counter that appears with its first drop', { [DROPPED]: '_x25 9x5' }],
  ['DataDropped', false, 'an old drop', { [DROPPED]: '9x30' }],
  ['DataDropped', false, 'an old drop and a gap in scraping', { [DROPPED]: '9x10 stale _x13 9x5' }],
  ['DataDropped', false, 'samples that a roll-up replaces', { [DROPPED.replace('refused', 'rolled_up')]: '0+5x30' }],
  ['SpoolFilling', true, 'a spool at 60%', spool(60)],
  ['SpoolFilling', false, 'a spool at 40%', spool(40)],
  ['SpoolFull', true, 'a spool at 95%', spool(95)],
  ['SpoolFull', false, 'a spool at 60%', spool(60)],
  ...(
    [
      [true, 'a Pod whose backend was down', STUCK],
      [true, 'a Pod whose backend was too slow', drain('40 25 10 stale', '800 700 600 stale', '100 200 300 stale')],
      [false, 'a Pod that drained at once', drain('stale', 'stale')],
      [false, 'a Pod that drained in time', drain('40 stale', '900 stale')],
      [false, 'a Pod that drained at the last', drain('40 25 10 stale', '700 400 100 stale', '200 500 800 stale')],
      [false, 'a Pod that was slow to stop, with an empty spool', drain('40 25 10 stale', '0 0 0 stale')],
      [false, 'a Pod that came back', drain('10 stale _x10 60x100', '900 stale _x10 0x100')],
      [false, 'a Pod that came back, then drained', drain('10 stale 60x5 stale', '900 stale 0x5 stale')],
      [
        false,
        'a Pod that came back with other target labels',
        { ...STUCK, 'metricmeta_drain_remaining_seconds{node="b"}': '_x30 60x100' },
      ],
    ] as const
  ).map((scraping) => ['SpoolLeftBehind', ...scraping, '15s'] as const),
  ['BackendDown', true, 'a lasting outage', { 'metricmeta_backend_up{backend="a"}': '1x20 0x9' }],
  ['BackendDown', false, 'a short outage', { 'metricmeta_backend_up{backend="a"}': '1x27 0x2' }],
  ['ReloadFailed', true, 'a refused config', { metricmeta_config_reload_success: '1x20 0x9' }],
  ['ReloadFailed', false, 'a mended config', { metricmeta_config_reload_success: '0x20 1x9' }],
  ['MetadataThrottled', true, 'a spent quota', { [THROTTLED('dataid_circuit')]: '0+5x30' }],
  ['MetadataThrottled', false, 'a blacklist', { [THROTTLED('blacklist')]: '0+5x30' }],
  ['KafkaLostInput', true, 'a loss', { metricmeta_kafka_losses_total: '0x25 1x4' }],
  ['KafkaLostInput', true, 'a loss before the first scrape', { metricmeta_kafka_losses_total: '_x25 1x5' }],
  ['KafkaLostInput', false, 'an old loss', { metricmeta_kafka_losses_total: '1x30' }],
  ['KafkaLostInput', false, 'an old loss and a gap', { metricmeta_kafka_losses_total: '1x10 stale _x10 1x8' }],
  ['NotificationsLost', true, 'more refusals', { [NOTICES('refused')]: '1x25 3x4' }],
  ['NotificationsLost', true, 'a first expiry', { [NOTICES('expired')]: '_x25 1x5' }],
  ['NotificationsLost', true, 'a removed destination', { [NOTICES('destination_removed')]: '_x25 1x5' }],
  ['NotificationsLost', false, 'an old loss', { [NOTICES('refused')]: '1x30' }],
  ['NotificationsLost', false, 'deliveries', { [NOTICES('sent')]: '_x25 1+1x5' }],
  ['NotificationsWaiting', true, 'a destination that stays down', { [WAITING]: '_x15 2x15' }],
  ['NotificationsWaiting', false, 'a short outage', { [WAITING]: '_x27 2x3' }],
  ['KafkaBehind', true, 'a growing lag', { metricmeta_kafka_lag_seconds: '0+60x30' }],
  ['KafkaBehind', false, 'the usual lag', { metricmeta_kafka_lag_seconds: '30x30' }],
  [
    'ScaledOutsideHelm',
    true,
    'a second collector',
    { metricmeta_config_reload_success: '1x30', [SECOND]: '_x15 1x15' },
  ],
  [
    'ScaledOutsideHelm',
    false,
    'one that is draining',
    { metricmeta_config_reload_success: '1x30', [SECOND]: '_x27 1x3' },
  ],
  ['CollectorsDown', true, 'no collector', { metricmeta_config_reload_success: '1x20 stale' }],
  ['CollectorsDown', false, 'a collector', { metricmeta_config_reload_success: '1x30' }],
  ['NoOperatorLeads', true, 'only a standby', { metricmeta_operator_leader: '0x30' }],
  ['NoOperatorLeads', false, 'a leader', { metricmeta_operator_leader: '1x30' }],
] as const;

function scraped(series) {
  const [name, labels = '}'] = series.split('{');
  const job = name.startsWith('metricmeta_operator') ? 'metricmeta-operator' : 'metricmeta-collector';
  return `${name}{namespace="metrics",job="${job}",instance="${job}-0",${labels}`;
}

it('has a case in which each alert fires', () => {
  const alerts = rules.groups.flatMap((group) => group.rules.flatMap(({ alert }) => alert ?? []));
  expect(new Set(cases.filter(([, fires]) => fires).map(([alert]) => `Metricmeta${alert}`))).toEqual(new Set(alerts));
});

it.each([{ replicas: 2 }, { config: { store: { replicas: 5 } } }])('lets collectors scale with %j', (collector) => {
  const { groups } = render({ prometheusRule: { enabled: true }, collector }).find('PrometheusRule').spec;
  const { expr } = groups.flatMap((group) => group.rules).find(({ alert }) => alert === 'MetricmetaScaledOutsideHelm');
  expect(expr).toMatch(/> Inf\n$/);
});

it('fires each alert when it should, and only then, according to promtool', () => {
  const tests = cases.map(([alert, fires, situation, series, interval = '1m']) => ({
    name: `${alert} on ${situation}`,
    interval,
    input_series: Object.entries(series).map(([name, values]) => ({ series: scraped(name), values })),
    promql_expr_test: [
      {
        expr: `count(ALERTS{alertname="Metricmeta${alert}", alertstate="firing"})`,
        eval_time: '30m',
        exp_samples: fires ? [{ labels: '{}', value: 1 }] : [],
      },
    ],
  }));
  // promtool takes no notice of a group's own interval.
  const suite = { rule_files: ['rules.yaml'], evaluation_interval: rules.groups[0].interval, tests };
  const [rulesFile, testFile] = writeFiles({ 'rules.yaml': rules, 'test.yaml': suite });
  for (const args of [
    ['check', 'rules', '--lint-fatal', rulesFile],
    ['test', 'rules', testFile],
  ]) {
    const { status, stdout, stderr } = spawnSync(tool('promtool'), args, { encoding: 'utf8' });
    expect(status, stdout + stderr).toBe(0);
  }
});
