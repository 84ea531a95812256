import { spawnSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { render } from '../../support/chart.ts';
import { writeFiles } from '../../support/config.ts';
import { tool } from '../../support/process.ts';

const rules = render({ prometheusRule: { enabled: true } }).find('PrometheusRule').spec;

const DROPPED = 'metricmeta_dropped_samples_total{reader="a",dataid="1",reason="refused"}';
const THROTTLED = (reason) => `bk_collector_metric_metadata_dropped_total{reason="${reason}"}`;
const spool = (used) => ({ metricmeta_spool_bytes: `${used}x30`, metricmeta_spool_max_bytes: '100x30' });
const drain = (values) => ({ metricmeta_drain_remaining_seconds: values });

/** The alert, whether it fires after 30 minutes, and the series, one value a minute. */
const cases = [
  ['DataDropped', true, 'a counter that rises', { [DROPPED]: '5x25 9x4' }],
  ['DataDropped', true, 'a counter that appears with its first drop', { [DROPPED]: '_x25 9x5' }],
  ['DataDropped', false, 'an old drop', { [DROPPED]: '9x30' }],
  ['DataDropped', false, 'an old drop and a gap in scraping', { [DROPPED]: '9x10 stale _x13 9x5' }],
  ['SpoolFilling', true, 'a spool at 60%', spool(60)],
  ['SpoolFilling', false, 'a spool at 40%', spool(40)],
  ['SpoolFull', true, 'a spool at 95%', spool(95)],
  ['SpoolFull', false, 'a spool at 60%', spool(60)],
  ['SpoolLeftBehind', true, 'a Pod that ran out of time and is gone', drain('60x5 40 10 stale')],
  ['SpoolLeftBehind', false, 'a Pod that drained at once', drain('60x5 stale')],
  ['SpoolLeftBehind', false, 'a Pod that drained in time', drain('60x5 40 stale')],
  ['SpoolLeftBehind', false, 'a Pod that came back', drain('60x5 10 stale _x10 60x12')],
  ['SpoolLeftBehind', false, 'a Pod that came back, then drained', drain('60x5 10 stale 60x5 stale')],
  ['BackendDown', true, 'a lasting outage', { 'metricmeta_backend_up{backend="a"}': '1x20 0x9' }],
  ['BackendDown', false, 'a short outage', { 'metricmeta_backend_up{backend="a"}': '1x27 0x2' }],
  ['ReloadFailed', true, 'a refused config', { metricmeta_config_reload_success: '1x20 0x9' }],
  ['ReloadFailed', false, 'a mended config', { metricmeta_config_reload_success: '0x20 1x9' }],
  ['MetadataThrottled', true, 'a spent quota', { [THROTTLED('dataid_circuit')]: '0+5x30' }],
  ['MetadataThrottled', false, 'a blacklist', { [THROTTLED('blacklist')]: '0+5x30' }],
  ['KafkaLostInput', true, 'a loss', { metricmeta_kafka_losses_total: '0x25 1x4' }],
  ['KafkaLostInput', true, 'a loss before the first scrape', { metricmeta_kafka_losses_total: '_x25 1x5' }],
  ['KafkaLostInput', false, 'an old loss', { metricmeta_kafka_losses_total: '1x30' }],
  ['KafkaBehind', true, 'a growing lag', { metricmeta_kafka_lag_seconds: '0+60x30' }],
  ['KafkaBehind', false, 'the usual lag', { metricmeta_kafka_lag_seconds: '30x30' }],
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
  const alerts = rules.groups.flatMap((group) => group.rules.map(({ alert }) => alert));
  expect(new Set(cases.filter(([, fires]) => fires).map(([alert]) => `Metricmeta${alert}`))).toEqual(new Set(alerts));
});

it('fires each alert when it should, and only then, according to promtool', () => {
  const tests = cases.map(([alert, fires, situation, series]) => ({
    name: `${alert} on ${situation}`,
    interval: '1m',
    input_series: Object.entries(series).map(([name, values]) => ({ series: scraped(name), values })),
    promql_expr_test: [
      {
        expr: `count(ALERTS{alertname="Metricmeta${alert}", alertstate="firing"})`,
        eval_time: '30m',
        exp_samples: fires ? [{ labels: '{}', value: 1 }] : [],
      },
    ],
  }));
  const [rulesFile, testFile] = writeFiles({ 'rules.yaml': rules, 'test.yaml': { rule_files: ['rules.yaml'], tests } });
  for (const args of [
    ['check', 'rules', '--lint-fatal', rulesFile],
    ['test', 'rules', testFile],
  ]) {
    const { status, stdout, stderr } = spawnSync(tool('promtool'), args, { encoding: 'utf8' });
    expect(status, stdout + stderr).toBe(0);
  }
});
