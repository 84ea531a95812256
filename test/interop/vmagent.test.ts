import { expect, it } from 'vitest';
import { tokenOf } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { startPipeline } from '../support/pipeline.ts';
import { freePort, Process } from '../support/process.ts';
import { scratchDir } from '../support/scratch.ts';
import { snippet } from '../support/snippets.ts';

it.each([
  ['its own zstd', ''],
  ['snappy', '-remoteWrite.forcePromProto'],
])('vmagent, started as the docs show, sends with %s', async (_, flag) => {
  const { collector, viewOf } = await startPipeline();
  const view = viewOf();
  const address = `127.0.0.1:${await freePort()}`;
  const command = snippet('vmagent', collector)
    .trim()
    .replace(/^vmagent/, () => 'exec "${VMAGENT:-vmagent}"');
  const agent = new Process('sh', ['-c', `${command} -httpListenAddr=${address} ${flag}`], {
    cwd: scratchDir('vmagent'),
    env: { ...process.env, TOKEN: tokenOf(view.dataid) },
  });
  const post = (body: string) => fetch(`http://${address}/api/v1/import/prometheus`, { method: 'POST', body });
  await eventually(() => agent.alive && post(''));
  expect(agent.alive, `put vmagent on PATH or set VMAGENT\n${agent.output}`).toBe(true);

  const lines = Array.from({ length: 3000 }, (_, at) => `disk_${at % 7}{path="/订/${at}"} ${at / 4}`);
  await post(`# TYPE disk_0 gauge\n${lines.join('\n')}\n`);
  expect(await view.lines(lines.length)).toEqual(lines.sort());
  expect(await collector.metric('metricmeta_requests_total', { code: 400 })).toBe(0);
  await Promise.all([agent.stop(), collector.stop()]);
});
