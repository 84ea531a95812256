import { rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { ConfigError } from '../../../collector/config/error.ts';
import { SETTLE_MS } from '../../../collector/config/source.ts';
import { WatchedFile } from '../../../collector/config/watched-file.ts';
import { sumOfMetric, tenant } from '../../support/collector.ts';
import { openConfig, replaceFile, swapVolume, writeFiles } from '../../support/config.ts';

const policy = (revision, ...dataids) => stringify({ version: 1, revision, tenants: dataids.map((id) => tenant(id)) });
const dataids = (source) => source.current.tenants.map(({ dataid }) => dataid);

describe('a changed file', () => {
  it('is applied once, and not again until it changes', () => {
    const { source, paths, advance } = openConfig({ 'a.yaml': { tenants: [tenant(1)] } });
    const applied = [];
    source.watch((config) => applied.push(config));
    onTestFinished(() => source.close());
    replaceFile(paths[0], { tenants: [tenant(2)] });
    advance();
    advance(60_000);
    expect(applied).toEqual([source.current]);
    expect(dataids(source)).toEqual([2]);
  });

  it('leaves the old config in force while it is broken or missing', async () => {
    const good = { tenants: [tenant(1)] };
    const { source, paths, advance, registry } = openConfig({ 'a.yaml': good });
    const success = async () => sumOfMetric(await registry.metrics(), 'metricmeta_config_reload_success');
    const faults = [
      () => replaceFile(paths[0], 'tenats: []'),
      () => replaceFile(paths[0], 'tenants: [{dataid: 0}]'),
      () => rmSync(paths[0]),
    ];
    for (const fault of faults) {
      fault();
      advance(60_000);
      expect([dataids(source), await success()]).toEqual([[1], 0]);
      expect(source.status().error).toContain(paths[0]);
      replaceFile(paths[0], good);
      advance();
      expect([source.status().error, await success()]).toEqual([undefined, 1]);
    }
  });

  it('is tried again after the collector has refused it', () => {
    const { source, paths, advance } = openConfig({ 'a.yaml': { tenants: [tenant(1)] } });
    let certificateArrived = false;
    source.watch(() => {
      if (!certificateArrived) throw new Error('no certificate');
    });
    onTestFinished(() => source.close());
    replaceFile(paths[0], { tenants: [tenant(2)] });
    advance();
    expect([dataids(source), source.status().error]).toEqual([[1], 'no certificate']);
    certificateArrived = true;
    advance(60_000);
    expect([dataids(source), source.status().error]).toEqual([[2], undefined]);
  });

  it('keeps keys that need a restart at their running values, and says so', () => {
    const { source, paths, advance } = openConfig({ 'a.yaml': { data_dir: '/old' } });
    replaceFile(paths[0], { data_dir: '/new', listen: { http: ':1' }, log_level: 'warn' });
    advance();
    expect(source.current).toMatchObject({ data_dir: '/old', listen: { http: { port: 4318 } }, log_level: 'warn' });
    expect(source.status().restart_required).toEqual(['listen', 'data_dir']);
    replaceFile(paths[0], { data_dir: '/old', store: { replicas: 2 } });
    advance();
    expect([source.current.store.replicas, source.status().restart_required]).toEqual([2, []]);
  });

  it('waits for a broken file that a setting may have moved to', () => {
    const backends = { remote_write: [{ url: 'http://a' }] };
    const { source, paths, advance } = openConfig({ 'a.yaml': backends, 'b.yaml': '{}' });
    replaceFile(paths[0], '{}');
    replaceFile(paths[1], { ...backends, typo: 1 });
    advance();
    advance(60_000);
    expect(source.current.remote_write).toHaveLength(1);
  });
});

describe('a half-written file', () => {
  const whole = stringify({ tenants: [tenant(1), tenant(2)], remote_write: [{ url: 'http://backend:9090/write' }] });

  it('takes nothing away, wherever a slow writer pauses', () => {
    const { source, paths, advance } = openConfig({ 'a.yaml': whole });
    const before = source.current;
    for (let length = 0; length <= whole.length; length++) {
      writeFileSync(paths[0], whole.slice(0, length));
      advance();
      advance(SETTLE_MS - 1);
      expect(source.current).toEqual(before);
    }
    expect(source.status().error).toBeUndefined();
  });

  it('is refused for good if it is empty or ends within a line', () => {
    for (const text of ['', whole.slice(0, -9)]) {
      const { source, paths, advance } = openConfig({ 'a.yaml': whole });
      writeFileSync(paths[0], text);
      advance();
      advance(60_000);
      expect(source.current.remote_write[0].url).toBe('http://backend:9090/write');
      expect(source.status().error).toMatch(/is empty|cut short/);
    }
  });

  it('counts as complete once it has stood still, or on SIGHUP', () => {
    const { source, paths, advance } = openConfig({ 'a.yaml': whole });
    writeFileSync(paths[0], stringify({ tenants: [tenant(2)] }));
    advance();
    expect(dataids(source)).toEqual([1, 2]);
    advance(SETTLE_MS);
    expect(dataids(source)).toEqual([2]);
    writeFileSync(paths[0], stringify({ tenants: [tenant(30)] }));
    source.reload();
    expect(dataids(source)).toEqual([30]);
  });
});

describe('the policy', () => {
  function mounted(base = {}) {
    const opened = openConfig({ 'a.yaml': base, 'mount/policy.yaml': undefined });
    function write(text) {
      swapVolume(dirname(opened.paths[1]), { 'policy.yaml': text });
      opened.advance();
    }
    return { ...opened, write };
  }

  it('with the higher revision is in force, whether it was pushed or written', () => {
    const { source, write } = mounted();
    const push = (text) => source.offerPolicy(text);
    const steps = [
      [write, policy(1, 1), 1],
      [push, policy(3, 3), 3],
      [write, policy(2, 2), 3],
      [write, policy(3, 99), 3],
      [push, policy(2, 2), 3],
      [write, policy(5, 5), 5],
      [push, policy(4, 4), 5],
      [write, policy(4, 4), 5],
    ];
    for (const [deliver, text, revision] of steps) {
      deliver(text);
      expect([source.status().revision, dataids(source), source.status().error]).toEqual([
        revision,
        [revision],
        undefined,
      ]);
    }
  });

  it('is added to a last file that is no policy', () => {
    const { source } = openConfig({ 'a.yaml': { tenants: [tenant(1)] } });
    source.offerPolicy(policy(1, 2));
    expect(dataids(source)).toEqual([1, 2]);
  });

  for (const [fault, text] of [
    ['unreadable', 'tenants: ['],
    ['invalid', 'tenants: [{dataid: 0}]'],
  ]) {
    it(`revokes while another file is ${fault}`, () => {
      const { source, paths, write } = mounted({ tenants: [tenant(9)] });
      write(policy(1, 1, 2, 3));
      replaceFile(paths[0], text);
      write(policy(2, 1, 2));
      expect(dataids(source)).toEqual([9, 1, 2]);
      source.offerPolicy(policy(3, 1));
      expect(dataids(source)).toEqual([9, 1]);
      expect(source.status().error).toContain('a.yaml:1');
    });
  }

  it('stays in force when its file is broken or emptied, and holds up no other file', () => {
    const { source, paths, write } = mounted();
    write(policy(1, 1));
    for (const [index, text] of [
      '',
      'version: 1\nrevision: 1\n',
      'tenants: []',
      'version: 1\nrevision: 2\ntenants: [{dataid: 0}]',
    ].entries()) {
      replaceFile(paths[0], { tenants: [tenant(10 + index)] });
      write(text);
      expect(dataids(source)).toEqual([10 + index, 1]);
      expect(source.status().error).toContain('policy.yaml');
    }
  });

  it("cannot take an administrator's token, and still applies", () => {
    const { source, logs } = mounted({ tenants: [tenant(1)] });
    source.offerPolicy(stringify({ version: 1, revision: 1, tenants: [{ ...tenant(1), dataid: 2 }, tenant(3)] }));
    expect(source.current.tenants).toMatchObject([tenant(1), { dataid: 2, token_sha256: [] }, tenant(3)]);
    expect(logs.join()).toContain('ignoring a token of DataID 2');
  });

  it('is refused when pushed if it is bad, without blaming the files', () => {
    const { source } = mounted();
    const bad = ['', 'tenants: []', `${policy(1)}remote_write: []`, policy(1, 5, 5), policy(1, 0), 'version: 1'];
    for (const text of bad) expect(() => source.offerPolicy(text)).toThrow(ConfigError);
    expect(source.status()).toMatchObject({ revision: 0 });
    expect(source.status().error).toBeUndefined();
  });
});

describe('WatchedFile', () => {
  it('reads again at most once a second, and keeps the last good text', () => {
    const [path] = writeFiles({ token: '\ufeffone' });
    let nowMs = 0;
    const file = new WatchedFile(path, () => nowMs);
    const textAt = (ms) => ((nowMs = ms), file.text);
    writeFileSync(path, 'two');
    expect([textAt(999), textAt(1000)]).toEqual(['one', 'two']);
    writeFileSync(path, '');
    expect(textAt(2000)).toBe('two');
    rmSync(path);
    expect(textAt(3000)).toBe('two');
    expect(() => new WatchedFile(path)).toThrow(`${path}: cannot be read: there is no such file`);
  });
});
