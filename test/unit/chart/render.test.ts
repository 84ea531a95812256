import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { CHART, render, template } from '../../support/chart.ts';
import { openConfig } from '../../support/config.ts';
import { ROOT } from '../../support/process.ts';

const MiB = 2 ** 20;
const PRODUCTION = ['--values', join(CHART, 'values-production.yaml')];

/** The config that a collector makes of the chart's files. */
const configOf = (chart) => openConfig(chart.find('ConfigMap', '-collector').data).source.current;
const podOf = (chart, kind = 'StatefulSet') => chart.find(kind).spec.template;

describe('the chart', () => {
  const chart = render();

  it('renders the same every time, with no Secret', () => {
    expect(template({}, PRODUCTION)).toBe(template({}, PRODUCTION));
    expect(chart.all('Secret')).toEqual([]);
  });

  it("has this release's version", () => {
    const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
    expect(parse(readFileSync(join(CHART, 'Chart.yaml'), 'utf8'))).toMatchObject({ version, appVersion: version });
  });

  it('holds the CRDs of crds/', () => {
    const published = globSync(join(ROOT, 'crds/*.yaml')).map((file) => parse(readFileSync(file, 'utf8')).spec);
    expect(new Set(chart.all('CustomResourceDefinition').map(({ spec }) => spec))).toEqual(new Set(published));
  });

  for (const [memory, mebibytes] of [
    ['256Mi', 256],
    ['1.5Gi', 1536],
    ['2G', 1907],
    [2 ** 32, 4096],
  ]) {
    it(`fits the heap and the budgets in a memory limit of ${memory}`, () => {
      const sized = render({ collector: { resources: { limits: { memory } } } });
      const { limits, metric_metadata } = configOf(sized);
      const heap = Number(podOf(sized).spec.containers[0].env[0].value.replace('--max-old-space-size=', ''));
      const budgets = limits.max_inflight_bytes + limits.max_batch_bytes + metric_metadata.max_bloom_bytes;
      expect(heap).toBe(Math.floor((mebibytes * 3) / 8));
      expect(limits.max_inflight_bytes).toBe(Math.floor(mebibytes / 8) * MiB);
      expect(limits.max_body_bytes).toBeLessThan(limits.max_inflight_bytes);
      expect(heap + budgets / MiB).toBeLessThanOrEqual((mebibytes * 7) / 8);
    });
  }

  it("passes on the user's config, above its own", () => {
    const backend = { url: 'http://a/{{x}}', headers: { 'X-Org': 12_000_000 } };
    const config = { spool: { max_bytes: 3_000_000_000 }, remote_write: [backend] };
    expect(configOf(render({ collector: { config } }))).toMatchObject({
      spool: { max_bytes: 3_000_000_000 },
      remote_write: [{ ...backend, headers: { 'X-Org': '12000000' } }],
    });
    expect(configOf(chart).spool.max_bytes).toBe(7680 * MiB);
  });

  it('mounts every file that its config names', () => {
    const tls = { secretName: 'cert', clientCaSecretName: 'ca' };
    const config = { remote_write: [{ url: 'http://a', bearer_token_file: '/etc/metricmeta/secrets/b.c/token' }] };
    const full = render({ collector: { tls, secrets: ['b.c'], config }, ipv6: true }, PRODUCTION);
    const { containers, volumes } = podOf(full).spec;
    function secretAt(file) {
      const mount = containers[0].volumeMounts.find(({ mountPath }) => file.startsWith(`${mountPath}/`));
      return volumes.find(({ name }) => name === mount.name).secret.secretName;
    }
    const { admin_token_file, store, tls: files, remote_write, listen } = configOf(full);
    expect(
      [admin_token_file, store.url_file, files.key_file, files.client_ca_file, remote_write[0].bearer_token_file].map(
        secretAt,
      ),
    ).toEqual(['metricmeta-admin-token', 'metricmeta-store', 'cert', 'ca', 'b.c']);
    expect([store.replicas, listen.http.host]).toEqual([3, '::']);
  });

  it('rolls collectors only for config that needs a restart', () => {
    const podWith = (config) => podOf(render({ collector: { config } }));
    expect(podWith({ log_level: 'debug' })).toEqual(podOf(chart));
    expect(podWith({ store: { url: 'postgres://db' } })).not.toEqual(podOf(chart));
  });

  it('has a disruption budget only for several replicas', () => {
    expect(chart.all('PodDisruptionBudget')).toEqual([]);
    expect(render({}, PRODUCTION).all('PodDisruptionBudget')).toHaveLength(2);
  });

  it('monitors wherever the CRDs are, unless told otherwise', () => {
    const count = (...args) => render(...args).all('ServiceMonitor').length;
    const served = ['--api-versions=monitoring.coreos.com/v1'];
    expect([count(), count({}, served), count({}, [`${served[0]}/ServiceMonitor`])]).toEqual([0, 2, 2]);
    expect([
      count({ serviceMonitor: { enabled: true } }),
      count({ serviceMonitor: { enabled: false } }, served),
    ]).toEqual([2, 0]);
  });

  it('opens the admin port to the operator and the scraper only', () => {
    const { ingress } = chart.find('NetworkPolicy', '-collector').spec;
    const peers = ingress.filter(({ ports }) => ports.some(({ port }) => port === 4310)).flatMap(({ from }) => from);
    expect(peers).toEqual([
      { podSelector: chart.find('Deployment').spec.selector },
      {
        namespaceSelector: { matchExpressions: [expect.objectContaining({ operator: 'In' })] },
        podSelector: { matchLabels: { 'app.kubernetes.io/name': 'prometheus' } },
      },
    ]);
  });

  it('uses a named admin Secret, and then may not create Secrets', () => {
    const named = render({ adminToken: { secretName: 'mine' } });
    for (const kind of ['StatefulSet', 'Deployment']) {
      expect(podOf(named, kind).spec.volumes.map(({ secret }) => secret?.secretName)).toContain('mine');
    }
    expect(named.find('Role', '-operator').rules.flatMap(({ resources }) => resources)).not.toContain('secrets');
  });

  it('makes valid, distinct names from any release name', () => {
    const names = ['1.x', `${'a'.repeat(52)}1`, `${'a'.repeat(52)}2`].map(
      (release) => render({}, [], release).find('StatefulSet').metadata.name,
    );
    expect(new Set(names).size).toBe(3);
    for (const name of names) expect(name).toMatch(/^[a-z][a-z0-9-]{0,51}$/);
  });

  const mistakes = [
    [{ colector: {} }, 'colector'],
    [{ collector: { config: { remote_write: [{ uri: 'http://a' }] } } }, 'uri'],
    [
      { collector: { config: { remote_write: [{ url: 'http://a' }, { url: 'http://b', name: 'b' }] } } },
      'needs a name',
    ],
    [{ collector: { config: { data_dir: '/elsewhere' } } }, 'data_dir'],
    [{ collector: { resources: { limits: { memory: '512m' } } } }, 'memory'],
    [{ collector: { resources: { limits: { memory: '128Mi' } } } }, 'at least 256Mi'],
    [{ collector: { tls: { clientCaSecretName: 'ca' } } }, 'needs collector.tls.secretName'],
  ];
  for (const [values, message] of mistakes) {
    it(`refuses ${JSON.stringify(values)}`, () => expect(() => template(values)).toThrow(message));
  }
});
