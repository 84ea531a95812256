import { createHash } from 'node:crypto';
import { globSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { metricmeta } from '../support/cli.ts';
import { writeFiles } from '../support/config.ts';
import { METRICMETA, ROOT } from '../support/process.ts';

const sha256 = (text) => createHash('sha256').update(text).digest('hex');

describe('the command', () => {
  it('says that Node is too old before it loads anything else', () => {
    const [script, preload] = writeFiles({
      'alone.mjs': readFileSync(METRICMETA),
      'old.cjs': `Object.defineProperty(process.versions, 'node', { value: '22.12.0' });`,
    });
    const { status, stderr } = metricmeta(['collector'], { script, nodeArgs: ['--require', preload] });
    expect([status, stderr]).toEqual([1, expect.stringMatching(/^metricmeta: Node.js 26 or newer is needed.*\n$/)]);
  });

  it('lists its subcommands, and suggests one for a typo', () => {
    expect(metricmeta(['--help']).stdout).toMatch(/collector[^]*operator[^]*check[^]*token/);
    expect(metricmeta(['colector'])).toMatchObject({ status: 1, stderr: expect.stringContaining('mean collector?') });
  });

  it('reports a bad config on one line', () => {
    const [file] = writeFiles({ 'a.yaml': 'log_level: info\ntenant: []\n' });
    const stderr = `metricmeta: ${file}:2: unknown key "tenant"; the nearest known key is "tenants"\n`;
    expect(metricmeta(['collector', '--config', file])).toEqual({ status: 1, stdout: '', stderr });
  });
});

describe('metricmeta token', () => {
  it('prints a new token and its digest', () => {
    const [first, second] = [1, 2].map(() => parse(metricmeta(['token']).stdout));
    expect(first).toEqual({ token: expect.stringMatching(/^mm_[\w-]{43}$/), token_sha256: [sha256(first.token)] });
    expect(second.token).not.toBe(first.token);
  });

  it('digests an existing token without its line end, and does not print it', () => {
    expect(parse(metricmeta(['token', '--stdin'], { input: 'abc\r\n' }).stdout)).toEqual({
      token_sha256: [sha256('abc')],
    });
    expect(metricmeta(['token', '--stdin'], { input: '\n' }).status).toBe(1);
  });

  it('prints a Secret whose every value kubectl reads as text', () => {
    const { stdout } = metricmeta(['token', '--secret', '123', '-n', 'no', '--stdin'], { input: '007' });
    expect(parse(stdout, { version: '1.1' })).toEqual({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: '123', namespace: 'no' },
      stringData: { token: '007' },
    });
  });
});

describe('metricmeta check', () => {
  const policy = (name, spec) =>
    `apiVersion: metricmeta.dev/v1alpha1\nkind: MetricMetadataPolicy\nmetadata: {name: ${name}}\nspec:\n  ${spec}\n`;

  function check(files) {
    const { status, stdout, stderr } = metricmeta(['check', ...Object.keys(files)], {
      cwd: dirname(writeFiles(files)[0]),
    });
    return { status, passed: stdout.split('\n').filter(Boolean), problems: stderr.split('\n').filter(Boolean) };
  }

  it('passes the examples', () => {
    const files = globSync(['examples/policies/*.yaml', 'examples/collector.yaml'], { cwd: ROOT });
    expect(metricmeta(['check', ...files], { cwd: ROOT })).toMatchObject({ status: 0, stderr: '' });
  });

  it('takes manifests as kubectl does, and passes over those of others', () => {
    const dated = policy('a, annotations: {metricmeta.dev/clean: 2031-01-02}', 'dataID: 1\n  blocked: yes\n  limits:');
    expect(
      check({
        'a.yaml': `\ufeff---\n${dated}---\n---\n${policy('b', 'bloom: {errorRate: 1e-6}')}`.replaceAll('\n', '\r\n'),
        'b.json': JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [parse(policy('c', 'dataID: 2'))] }),
        'c.yaml': 'apiVersion: v1\nkind: Secret\n',
      }),
    ).toEqual({
      status: 0,
      passed: ['a.yaml: ok (2 resources)', 'b.json: ok (1 resource)', 'c.yaml: skipped (no metricmeta resources)'],
      problems: [],
    });
  });

  it('names the file and line of every problem in manifests', () => {
    const documents = [
      policy('a', 'dataId: 1'),
      policy('b', 'dataID: "2"'),
      policy('c, annotations: {metricmeta.dev/clean: 1}', 'dataID: 3'),
      policy('d', 'suspend: true'),
      policy('e', 'dataID: 5').replace('Policy', 'Polcy'),
      policy('f', 'dataID: 6'),
    ];
    expect(check({ 'a.yaml': documents.join('---\n'), 'b.yaml': policy('g', 'dataID: 6') })).toEqual({
      status: 1,
      passed: [],
      problems: [
        'a.yaml:5: spec: unknown key "dataId"; the nearest known key is "dataID"',
        'a.yaml:11: spec.dataID: must be a number, without quotes',
        'a.yaml:15: metadata.annotations.metricmeta.dev/clean: must be text; put it in quotes',
        expect.stringMatching(/^a.yaml:23: spec.suspend: needs dataID/),
        'a.yaml:26: kind: unknown kind; the nearest is MetricMetadataPolicy',
        'b.yaml:5: spec.dataID: the policy at a.yaml:35 has this DataID too',
      ],
    });
  });

  it('merges config files, and still sees a mistake that a later one overrides', () => {
    expect(
      check({
        'a.yaml': 'tls: {cert_file: c}\nlog_level: loud\n',
        'b.yaml': 'tls: {key_file: k}\nlog_level: info\n',
        'c.yaml': undefined,
      }),
    ).toEqual({
      status: 1,
      passed: ['b.yaml: ok (collector config)'],
      problems: [expect.stringMatching(/^a.yaml:2: log_level: /), 'c.yaml: cannot be read: there is no such file'],
    });
  });

  it('holds alarms to the destinations of the config files, if it is given any', () => {
    const alarms = (...names) => `alarms: [{name: A, above: 1, destinations: [${names.join(', ')}]}]`;
    const files = {
      'a.yaml': 'alarms:\n  destinations: [{name: chat, type: webhook, url: "http://chat", dataids: [1]}]\n',
      'b.yaml': `rollups:\n- {name: r, dataid: 1, ${alarms('chat', 'caht')}}\n- {name: r, dataid: 2, ${alarms('chat')}}\n`,
      'c.yaml': policy('r', `dataID: 1\n  ${alarms('chat', 'mail')}`).replace('MetadataPolicy', 'RollupRule'),
    };
    expect(check(files).problems).toEqual([
      'b.yaml:2: rollups[0].alarms[0].destinations[1]: alarms.destinations has none of this name that DataID 1 may use',
      'b.yaml:3: rollups[1].alarms[0].destinations[0]: alarms.destinations has none of this name that DataID 2 may use',
      'c.yaml:6: spec.alarms[0].destinations[1]: alarms.destinations has none of this name that DataID 1 may use',
    ]);
    expect(check({ 'c.yaml': files['c.yaml'] }).status).toBe(0);
  });

  it('reads standard input', () => {
    const { stderr } = metricmeta(['check', '-'], { input: policy('a', 'dataID: 0') });
    expect(stderr).toBe('stdin:5: spec.dataID: must be at least 1\n');
  });
});
