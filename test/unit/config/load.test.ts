import { dirname, join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { ConfigError } from '../../../collector/config/error.ts';
import { tokenDigest } from '../../../contract/tokens.ts';
import { tenant } from '../../support/collector.ts';
import { openConfig, writeFiles } from '../../support/config.ts';

const load = (files) => openConfig(files).source.current;

/** The error's message, with file names relative to their folder. */
function failure(files) {
  const paths = writeFiles(files);
  try {
    load(paths);
  } catch (error) {
    expect(error).toBeInstanceOf(ConfigError);
    return error.message.replaceAll(`${dirname(paths[0])}/`, '');
  }
  throw new Error('the config was accepted');
}

const DIGEST = `1234e${'5'.repeat(59)}`;
const CLEAN = `data_dir: /data
tenants:
  - dataid: 1001
    token_sha256: ["${DIGEST}"]
    blocked: true
    limits:
      samples_per_second: 200000
remote_write:
  - url: http://backend/write
    protocol: 2
    headers:
      X-Org: "007"
`;

/** A large file takes a quicker parser. */
const TAILS = ['', `\n# ${'-'.repeat(20_000)}`];

describe('a file as people save and type it', () => {
  const cases = {
    'a byte order mark': `\ufeff${CLEAN}`,
    CRLF: CLEAN.replaceAll('\n', '\r\n'),
    CR: `# a comment\n${CLEAN}`.replaceAll('\n', '\r'),
    'no last newline': CLEAN.trimEnd(),
    'space at the ends of lines': CLEAN.replaceAll('\n', ' \t\n'),
    'a tab after a colon': CLEAN.replaceAll(': ', ':\t'),
    'document markers': `---\n${CLEAN}---\n# nothing more\n`,
    'empty sections': `${CLEAN}listen:\nspool: {}\nmetric_metadata: ~\ntls:\n  # cert_file: x\n`,
    'quoted numbers and booleans': CLEAN.replace(/(1001|200000|true|2)$/gm, '"$1"'),
    'yes for true': CLEAN.replace('true', 'Yes'),
    'underscores in a number': CLEAN.replace('200000', '200_000'),
    'an exponent': CLEAN.replace('200000', '2e5'),
    'unquoted text that looks like a number': CLEAN.replaceAll('"', ''),
    'an upper-case digest': CLEAN.replace(DIGEST, DIGEST.toUpperCase()),
    'an anchor': `x-limits: &limits {samples_per_second: 200000}\n${CLEAN.replace(/limits:\n.*/, 'limits: *limits')}`,
    'a merge key': `x-base: &base {blocked: true, dataid: 5}\n${CLEAN.replace('blocked: true', '<<: *base')}`,
    'a tag': CLEAN.replace('1001', '!!int 1001'),
  };
  for (const [name, text] of Object.entries(cases)) {
    it(`means the same with ${name}`, () => {
      for (const tail of TAILS) expect(load({ 'a.yaml': text + tail })).toEqual(load({ 'a.yaml': CLEAN }));
    });
  }

  it('keeps the digits of text', () => {
    const config = load({ 'a.yaml': CLEAN });
    expect(config.tenants[0].token_sha256).toEqual([DIGEST]);
    expect(config.remote_write[0].headers).toEqual({ 'X-Org': '007' });
  });
});

describe('an error', () => {
  const cases = [
    ['spool:\n\n  max_byte: 1', 'a.yaml:3: spool: unknown key "max_byte"; the nearest known key is "max_bytes"'],
    ['tenants:\n- dataID: 1', 'a.yaml:2: tenants[0]: unknown key "dataID"; the nearest known key is "dataid"'],
    ['__proto__: {a: 1}', 'a.yaml:1: unknown key "__proto__"'],
    ['tenants:\n- dataid: 1\n- dataid: x', 'a.yaml:3: tenants[1].dataid: must be a number'],
    ['tenants:\n- dataid: 1.5', 'a.yaml:2: tenants[0].dataid: must be a whole number'],
    ['tenants:\n- blocked: true', 'a.yaml:2: tenants[0].dataid: is required'],
    ['tenants:\n- dataid: 1\n- dataid: "1"', 'a.yaml:3: tenants[1]: duplicate of the entry on line 2: same dataid'],
    ['tenants: {dataid: 1}', 'a.yaml:1: tenants: must be a list'],
    ['tenants:\n- dataid: 1\n  drop_metrics: [*_total]', 'a.yaml:3: not valid YAML: this alias has no anchor'],
    ['spool:\n\tsync: always', 'a.yaml:2: not valid YAML: indent with spaces, not tabs'],
    ['log_level: info\nlog_level: warn', 'a.yaml:2: not valid YAML: this key appears twice'],
    ['log_level: loud', 'a.yaml:1: log_level: must be debug or info or warn or error'],
    ['drain_timeout: 20', 'a.yaml:1: drain_timeout: use a number and one of ms, s'],
    ['listen: {http: ":80", admin: ":80"}', 'a.yaml:1: listen.admin: listen.http has the same address'],
    ['remote_write:\n- url: http://a\n- {url: "http://b", name: b}', 'a.yaml:2: remote_write[0].name: is required'],
    [
      'remote_write:\n- {url: "http://a", name: a}\n- {url: "http://b", name: a}',
      'a.yaml:3: remote_write[1].name: another backend has this name',
    ],
    [{ tenants: [tenant(1), { ...tenant(1), dataid: 2 }] }, 'this token already belongs to DataID 1'],
    [{ tenants: [{ dataid: 1, token_sha256: [tokenDigest('')] }] }, 'this is the digest of an empty token'],
    ['log_level: info\n---\nutf8_names: true', 'a.yaml:3: a config file holds one document'],
    ['tenants: &a [*a]', 'aliases must not nest without bound'],
    ['- a', 'a.yaml:1: must be a map'],
    ['\n', 'a.yaml: is empty'],
    [undefined, 'a.yaml: cannot be read: there is no such file'],
    [Buffer.from('\ufefflog_level: info', 'utf16le'), 'a.yaml: cannot be read: it is not UTF-8 text'],
    ['version: 1\nrevision: 1\ndata_dir: x', 'a.yaml:3: data_dir: a policy file'],
    ['version: 1\nrevision: 1\nmetric_metadata:\n  endpoint: http://a', 'a.yaml:4: metric_metadata.endpoint: a policy'],
    ['version: 99\nrevision: 1\nnew_key: 1', 'a.yaml:1: version: this collector reads formats up to'],
  ] as const;
  for (const [text, message] of cases) {
    it(`says ${message}`, () => {
      expect(failure({ 'a.yaml': text })).toContain(message);
      if (typeof text === 'string' && text.trim()) expect(failure({ 'a.yaml': text + TAILS[1] })).toContain(message);
    });
  }

  it('names the file that set the value, and its own list index', () => {
    const first = 'tenants:\n- dataid: 1\n- dataid: 2\n  limits: {max_updates: -1}';
    const second = 'tenants:\n- dataid: 2\n  limits: {active_series: 0}';
    expect(failure({ 'a.yaml': first, 'b.yaml': second }).split(' | ')).toEqual([
      'a.yaml:4: tenants[1].limits.max_updates: must be at least 0',
      'b.yaml:3: tenants[0].limits.active_series: must be at least 1',
    ]);
  });

  const SECRET = 'mm_Rje-V1FxVO-SglnURPsaV94LrlApVbXmFDrzXaGfmmc';
  const slips = [
    SECRET,
    `${SECRET}: 1`,
    `tenants: [{dataid: 1, token_sha256: [${SECRET}]}]`,
    `tenants: [{dataid: 1, token: ${SECRET}}]`,
    `tenants: [{dataid: 1, token_sha256: [*${SECRET}]}]`,
    `admin_token_file: !${SECRET} x`,
    `admin_token_file: |${SECRET}`,
    `admin_token_file: "a" ${SECRET}`,
    `remote_write: [{url: "http://me:${SECRET}@host"}]`,
    `remote_write: [{url: "http://host", headers: {Authorization:Bearer ${SECRET}}}]`,
  ];
  for (const text of slips) {
    it(`keeps the secret out of it: ${text.replace(SECRET, 'SECRET')}`, () => {
      expect(failure({ 'a.yaml': text })).not.toContain(SECRET.slice(0, 8));
    });
  }

  it('is a ConfigError on one line, whatever is done to the text', () => {
    const edit = fc.tuple(fc.nat(CLEAN.length), fc.nat(12), fc.stringMatching(/^[-:[\]{}*&!|>"'#~<? \n\ta1]{0,4}$/));
    const property = fc.property(fc.array(edit, { maxLength: 3 }), (edits) => {
      const text = edits.reduce((all, [at, cut, put]) => all.slice(0, at) + put + all.slice(at + cut), CLEAN);
      const problem = errorOf(() => load({ 'a.yaml': text }));
      expect(problem ?? new ConfigError()).toBeInstanceOf(ConfigError);
      expect(problem?.message ?? '').not.toContain('\n');
    });
    return fc.assert(property, { numRuns: 500 });
  });
});

function errorOf(action) {
  try {
    action();
  } catch (error) {
    return error;
  }
}

describe('several files', () => {
  it('merge maps by key and tenants by DataID, unite blocked DataIDs and replace other lists', () => {
    const config = load({
      'a.yaml': {
        spool: { sync: 'always' },
        tenants: [tenant(1, { drop_metrics: ['a'], limits: { max_updates: 5 } }), tenant(2)],
        metric_metadata: { blocked_dataids: [1, 2] },
        remote_write: [{ url: 'http://a' }],
      },
      'b.yaml': {
        spool: { max_bytes: '1GiB' },
        tenants: [tenant(3), { dataid: 1, drop_metrics: ['b'], limits: { active_series: 6 } }],
        metric_metadata: { blocked_dataids: [2, 3] },
        remote_write: [{ url: 'http://b' }],
      },
      'c.yaml': '# nothing yet\n',
    });
    expect(config).toMatchObject({
      spool: { sync: 'always', max_bytes: 2 ** 30 },
      tenants: [tenant(1, { drop_metrics: ['b'], limits: { max_updates: 5, active_series: 6 } }), tenant(2), tenant(3)],
      metric_metadata: { blocked_dataids: [1, 2, 3] },
      remote_write: [{ url: 'http://b' }],
    });
    expect(config.anonymous_dataid).toBeUndefined();
  });

  it('resolve each relative path against the file that names it', () => {
    const { source, paths } = openConfig({
      'one/a.yaml': { data_dir: 'data' },
      'two/b.yaml': { remote_write: [{ url: 'http://a', bearer_token_file: '../token' }] },
    });
    expect(source.current.data_dir).toBe(join(paths[0], '../data'));
    expect(source.current.remote_write[0].bearer_token_file).toBe(join(paths[1], '../../token'));
  });

  it('may be none, which takes everything as DataID 1 on loopback', () => {
    expect(load({})).toMatchObject({ anonymous_dataid: 1, listen: { http: { host: '127.0.0.1' } } });
  });
});

describe('the policy file', () => {
  it('may be missing from an empty mount, or be empty', () => {
    expect(load({ 'a.yaml': '{}', 'mount/policy.yaml': undefined }).tenants).toEqual([]);
    expect(load({ 'a.yaml': '{}', 'policy.yaml': '' }).tenants).toEqual([]);
  });

  it('is not excused when its path is mistyped', () => {
    const [base, policy] = writeFiles({ 'a.yaml': '{}', 'mount/policy.yaml': undefined });
    for (const typo of ['../polcy.yaml', '../../mont/policy.yaml', '../../policy.yaml']) {
      expect(() => load([base, join(policy, typo)])).toThrow('there is no such file');
    }
  });

  it('must come last', () => {
    expect(failure({ 'a.yaml': { version: 1, revision: 1 }, 'b.yaml': '{}' })).toContain('must be the last --config');
  });
});
