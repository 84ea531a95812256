import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { eventually } from './eventually.ts';
import { freePort, Process, tool } from './process.ts';
import { scratchDir } from './scratch.ts';

/** Starts a real Prometheus with its remote-write receiver on. `config` is its prometheus.yml. */
export async function startPrometheus({ config = {}, args = [], binary = 'prometheus-current' } = {}) {
  const dir = scratchDir('prometheus');
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}`;
  writeFileSync(join(dir, 'prometheus.yml'), stringify(config));
  const process = new Process(tool(binary), [
    `--config.file=${join(dir, 'prometheus.yml')}`,
    `--storage.tsdb.path=${join(dir, 'data')}`,
    `--web.listen-address=${address}`,
    '--web.enable-remote-write-receiver',
    ...args,
  ]);
  await eventually(async () => assert.ok((await fetch(`${url}/-/ready`)).ok, process.output), 60_000);

  async function api(route: string, parameters = {}) {
    const answer = await (await fetch(`${url}/api/v1/${route}?${new URLSearchParams(parameters)}`)).json();
    assert.equal(answer.status, 'success', answer.error);
    return answer.data;
  }

  return {
    url,
    writeUrl: `${url}/api/v1/write`,
    process,
    api,
    /** The result of an instant query, now or at `timeMs`. */
    async query(query: string, timeMs = Date.now()) {
      return (await api('query', { query, time: timeMs / 1000 })).result;
    },
  };
}
