import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { CatalogServer, observed } from '../support/catalog.ts';
import { tokenOf } from '../support/collector.ts';
import { freePort, METRICMETA } from '../support/process.ts';
import { scratchDir } from '../support/scratch.ts';

const ODD_TEXT = '=1+1;@x, "b" | <i>\n\x1b[2J';
const dir = scratchDir('cli');
let server;

beforeAll(async () => {
  server = await CatalogServer.start({ data_dir: dir });
  await server.write([
    observed({ name: 'queue.wait', unit: 'ms', observedAtMs: Date.now() - 5000 }),
    observed({ name: 'queue.wait', unit: 's', description: 'Time in queue' }),
    observed({ name: 'queue.wait', unit: 'ms', description: 'Spool delay', service: '邮件' }),
    observed({ metric: 'odd', description: ODD_TEXT, service: 'odd' }),
    ...Array.from({ length: 2300 }, (_, at) => observed({ metric: `bulk_${at}`, service: 'bulk' })),
    observed({ dataid: 1002, metric: 'theirs' }),
  ]);
});
afterAll(() => server.stop());

/** The server runs in this process, so the command must not be waited for synchronously. */
function catalog(line: string, env = {}) {
  const options = {
    cwd: dir,
    maxBuffer: 2 ** 26,
    env: { METRICMETA_URL: server.url, METRICMETA_TOKEN: tokenOf(1001), ...env },
  };
  return new Promise((resolve) => {
    execFile(process.execPath, [METRICMETA, 'catalog', ...line.split(' ')], options, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    );
  });
}

it('lists matches in columns that line up', async () => {
  expect((await catalog('search QUEUE wait')).stdout.split('\n')).toEqual([
    'METRIC      SERVICE  SCOPE  TYPE   UNIT  DESCRIPTION',
    'queue_wait  邮件     app    gauge  ms    Spool delay',
    'queue_wait  cart     app    gauge  s     Time in queue',
    '',
  ]);
});

it('follows pages up to the limit, and says that there is more', async () => {
  const { stdout, stderr } = await catalog('search bulk --limit 1500 --json');
  expect([JSON.parse(stdout).entries.length, stderr]).toEqual([1500, expect.stringContaining('--limit')]);
});

it('shows a metric with its history, PromQL and conflict, and suggests the output name', async () => {
  const { stdout } = await catalog('show queue_wait --service cart');
  expect(stdout).toContain('unit "ms" → "s"');
  expect(stdout).toContain('queue_wait{dataid="1001", service_name="cart", scope_name="app"}');
  expect(stdout).toContain((await catalog('conflicts')).stdout);
  expect(stdout).toContain('queue_wait: conflict in unit');
  expect(await catalog('show queue.wait')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('did you mean queue_wait?'),
  });
});

it('keeps a description text in a terminal, a spreadsheet and Markdown', async () => {
  expect((await catalog('search odd')).stdout).toContain('<i> \\u001b[2J');
  expect((await catalog('export --service odd --format csv')).stdout).toContain(
    `,"'=1+1;'@x, ""b"" | <i>\n\\u001b[2J",`,
  );
  await catalog('export --service odd -o odd.MD');
  expect(readFileSync(join(dir, 'odd.MD'), 'utf8')).toContain('| =1+1;@x, "b" \\| &lt;i> \\\\u001b\\[2J |');
  expect(JSON.parse((await catalog('export --service odd')).stdout).entries[0].__description).toBe(ODD_TEXT);
});

it('fails a diff on a changed unit or type, and on nothing milder', async () => {
  await catalog('export -o all.json');
  await catalog('export -o cart.json --service cart');
  expect(await catalog('diff all.json')).toMatchObject({ status: 0, stdout: expect.stringMatching(/^Compared 2303/) });

  const bulk = (metric, fields) => observed({ metric, service: 'bulk', ...fields });
  await server.write([bulk('bulk_1', { description: 'New words' }), bulk('bulk_new')]);
  expect(await catalog('diff all.json')).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^added +bulk_new/m),
  });

  await server.write([bulk('bulk_2', { unit: 'By' }), bulk('bulk_3', { type: 'counter' })]);
  const { status, stdout } = await catalog('diff all.json --json');
  expect([status, JSON.parse(stdout).breaking]).toEqual([1, 2]);
  expect((await catalog('diff cart.json')).status).toBe(0);
});

it('reads a token and an export as Windows saves them', async () => {
  writeFileSync(join(dir, 'token'), `\ufeff${tokenOf(1002)}\r\n`);
  const { stdout } = await catalog('export --token-file token');
  writeFileSync(join(dir, 'theirs.json'), `\ufeff${stdout.replaceAll('\n', '\r\n')}`);
  expect((await catalog('diff theirs.json --token-file token')).stdout).toMatch(/^Compared 1 entry/);
});

it('names the cause of a failure, and keeps the export that is there', async () => {
  writeFileSync(join(dir, 'kept.csv'), 'metric,unit\n');
  await catalog('export -o odd.json --service odd');
  const failures = [
    ['conflicts', { METRICMETA_TOKEN: 'secret-but-wrong' }, /401.*--token-file/],
    ['conflicts', { METRICMETA_TOKEN: 'secret\nlines' }, /one line/],
    [`export -o kept.csv --url 127.0.0.1:${await freePort()}`, {}, /cannot reach.*ECONNREFUSED/],
    [`conflicts --url ${server.url}/elsewhere`, {}, /has no catalog/],
    ['diff kept.csv', {}, /kept.csv is not a JSON export/],
    ['diff odd.json', { METRICMETA_TOKEN: tokenOf(1002) }, /no entry in common/],
  ];
  for (const [line, env, reason] of failures) {
    const { status, stderr } = await catalog(line, env);
    expect([status, stderr]).toEqual([1, expect.stringMatching(reason)]);
    expect(stderr).not.toContain('secret');
  }
  expect(readFileSync(join(dir, 'kept.csv'), 'utf8')).toBe('metric,unit\n');
});
