import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { Collector, tenant } from '../support/collector.ts';
import { swapVolume } from '../support/config.ts';
import { eventually } from '../support/eventually.ts';
import { gauge, pushMetrics } from '../support/otlp.ts';
import { scratchDir } from '../support/scratch.ts';
import { Sink } from '../support/sink.ts';

let collector, sink, mount, base;

beforeAll(async () => {
  sink = await Sink.start();
  mount = scratchDir('mount');
  base = { remote_write: [sink.backend()] };
  collector = await Collector.start(base, { moreFiles: [join(mount, 'policy.yaml')] });
});

const policy = (revision, ...dataids) => stringify({ version: 1, revision, tenants: dataids.map((id) => tenant(id)) });
const answerTo = async (dataid, name = 'up') => (await pushMetrics(collector, [gauge(name, 1)], { dataid })).status;
const config = async () => (await collector.status()).config;
const push = (text) => collector.admin('/admin/policy', { policy: text }, 'PUT');

it("follows the kubelet's symlink swaps, starting from an empty mount", async () => {
  expect(await answerTo(1)).toBe(401);
  for (const revision of [1, 2]) {
    swapVolume(mount, { 'policy.yaml': policy(revision, revision) });
    await eventually(async () => expect((await config()).revision).toBe(revision));
  }
  expect([await answerTo(1), await answerTo(2), await answerTo(1001)]).toEqual([401, 200, 200]);
});

it('keeps the old config while a file is bad, says why, and still takes a revocation', async () => {
  writeFileSync(collector.configFile, 'log_level: info\ntenats: []\n');
  const error = `${collector.configFile}:2: unknown key "tenats"; the nearest known key is "tenants"`;
  await eventually(async () => expect((await config()).error).toBe(error));
  expect(await collector.metric('metricmeta_config_reload_success')).toBe(0);

  expect((await push(policy(4, 4))).ok).toBe(true);
  swapVolume(mount, { 'policy.yaml': policy(3, 2) });
  expect([await answerTo(2), await answerTo(4), await answerTo(1001)]).toEqual([401, 200, 200]);

  await collector.reconfigure(base);
  expect(await config()).toMatchObject({ revision: 4, restart_required: [] });
  expect(await collector.metric('metricmeta_config_reload_success')).toBe(1);
});

it('keeps a pushed revocation through a restart from a stale mount', async () => {
  const stale = scratchDir('mount');
  swapVolume(stale, { 'policy.yaml': policy(1, 1) });
  const restarted = await Collector.start({}, { moreFiles: [join(stale, 'policy.yaml')] });
  await restarted.admin('/admin/policy', { policy: policy(2, 2) }, 'PUT');
  await restarted.restart();
  const answers = await Promise.all([1, 2].map((dataid) => pushMetrics(restarted, [], { dataid })));
  expect(answers.map(({ status }) => status)).toEqual([401, 200]);
});

it('answers a bad push with its line', async () => {
  const response = await push(`${policy(9)}remote_write: []\n`);
  expect([response.status, await response.text()]).toEqual([400, expect.stringContaining(':4: remote_write')]);
});

it('refuses the whole of a config that names a missing file', async () => {
  collector.writeConfig({ tenants: [tenant(7)], remote_write: [sink.backend({ bearer_token_file: 'absent' })] });
  await eventually(async () => expect((await config()).error).toContain('absent: cannot be read'));
  expect([await answerTo(7), await answerTo(1001)]).toEqual([401, 200]);

  writeFileSync(join(collector.dir, 'absent'), 'token');
  collector.process.child.kill('SIGHUP');
  await eventually(async () => expect(await answerTo(7)).toBe(200));
});

it('takes a revocation while files that the config names are gone', async () => {
  for (const name of ['absent', 'admin-token']) rmSync(join(collector.dir, name));
  expect((await push(policy(10))).ok).toBe(true);
  expect(await answerTo(4)).toBe(401);
  await collector.reconfigure(base);
});

it("keeps a backend's backlog through a truncated file", async () => {
  await sink.down();
  expect(await answerTo(1001, 'backlog')).toBe(200);
  writeFileSync(collector.configFile, '');
  await eventually(async () => expect((await config()).error).toContain('is empty'));
  await sink.up();
  await sink.received(1, 'backlog');
});

it('says what needs a restart, and applies the rest', async () => {
  await collector.reconfigure({ ...base, data_dir: 'elsewhere', tenants: [tenant(8)] });
  expect((await config()).restart_required).toEqual(['data_dir']);
  expect(collector.process.output).toContain('a change to data_dir needs a restart');
  expect(await answerTo(8)).toBe(200);
});
