import assert from 'node:assert/strict';
import { chmodSync, chownSync, copyFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import pg from 'pg';
import { afterAll, beforeAll, describe, it } from 'vitest';
import { createAuthority } from '../support/certificates.ts';
import { metricmeta } from '../support/cli.ts';
import { Collector } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { gauge, pushMetrics } from '../support/otlp.ts';
import { Postgres } from '../support/postgres.ts';
import { METRICMETA, Process } from '../support/process.ts';
import { MODEL_RULES, RollupModel } from '../support/rollup-model.ts';
import { QUICK } from '../support/rollups.ts';

const base = { stream: QUICK, rollups: MODEL_RULES };
const RECORDS = 60_000;

let postgres: Postgres;
beforeAll(async () => void (postgres = await Postgres.start()));
afterAll(() => postgres?.remove());

describe('metricmeta store migrate', () => {
  const model = new RollupModel();
  let collector: Collector;
  let before;
  const args = () => ['store', 'migrate', '--config', collector.configFile];
  const read = async (path: string) => (await collector.fetch(path)).json();
  const answers = async () => ({
    metrics: (await read('/api/v1/catalog?q=café')).entries.map(({ metric, first_seen }) => [metric, first_seen]),
    silences: (await read('/api/v1/silences')).silences,
  });
  async function aimAtNewDatabase() {
    const url = await postgres.createDatabase();
    collector.writeConfig({ ...base, store: { url } });
    return url;
  }
  function editRollups(statement: string) {
    const database = new DatabaseSync(join(collector.dataDir, 'rollups.sqlite'));
    database.exec(statement);
    database.close();
  }
  /** Kills a migration in the middle of the records. */
  async function interrupt(url: string) {
    const running = new Process(process.execPath, [METRICMETA, ...args()]);
    await eventually(() => assert.match(running.output, /rollup_records: 0 of/));
    const holder = new pg.Client(url);
    await holder.connect();
    await eventually(async () =>
      assert.ok((await holder.query('table metricmeta_copy_rollups.rollup_records limit 1')).rowCount),
    );
    await running.stop();
    await eventually(async () =>
      assert.equal((await holder.query("select 1 from pg_locks where locktype = 'advisory'")).rowCount, 0),
    );
    assert.equal((await holder.query('table rollup_records')).rowCount, 0);
    await holder.end();
  }

  beforeAll(async () => {
    collector = await Collector.start(base);
    for (let request = 0; request < 30; request++) await model.send(collector);
    await pushMetrics(collector, [gauge('wait', 1, { description: 'Time in the café\0 "queue" \\ 😀' })]);
    const body = JSON.stringify({ duration: '1h', comment: 'moving', rule: 'hits' });
    const silence = await collector.fetch('/api/v1/silences', {
      method: 'POST',
      body,
      headers: { 'content-type': 'application/json' },
    });
    assert.ok(silence.ok, await silence.text());
    await eventually(() => model.verify(collector));
    await eventually(async () => assert.equal((before = await answers()).metrics.length, 1));
  });

  it('refuses a config without PostgreSQL, and a collector that still runs', async () => {
    assert.match(metricmeta(args()).stderr, /names no PostgreSQL/);
    await aimAtNewDatabase();
    const { status, stderr } = metricmeta(args());
    assert.equal(status, 1);
    assert.match(stderr, /stop the collector/);
    await collector.stop('SIGTERM');
    editRollups(`with recursive n(i) as (select 1 union all select i + 1 from n where i < ${RECORDS})
      insert into rollup_records select 7, 7, i, i, '{}' from n`);
  });

  it('starts over if the file has changed since an interruption', async () => {
    const url = await aimAtNewDatabase();
    await interrupt(url);
    editRollups("update rollup_records set record = '[]'");
    assert.equal(metricmeta(args()).status, 0);
    const rows = await postgres.query('select record, count(*)::int from rollup_records group by 1', url);
    assert.deepEqual(rows, [{ record: '[]', count: RECORDS }]);
  });

  it('refuses a database that holds other data', () => {
    editRollups("update rollup_records set record = '{}'");
    assert.match(metricmeta(args()).stderr, /already holds rollups data/);
  });

  it('resumes, and the collector goes on where it was', async () => {
    const url = await aimAtNewDatabase();
    await interrupt(url);
    const { status, stdout, stderr } = metricmeta(args());
    assert.equal(status, 0, stderr);
    assert.match(stdout, /catalog: already copied[^]*rollup_records: [1-9]\d* of[^]*rollups: copied[^]*alarms: copied/);
    assert.deepEqual(await postgres.query('select count(*)::int from rollup_records', url), [{ count: RECORDS }]);

    await collector.restart();
    assert.deepEqual(await answers(), before);
    for (let request = 0; request < 30; request++) await model.send(collector);
    await eventually(() => model.verify(collector));
    assert.match(metricmeta(args()).stdout, /rollups: already copied/);
    await collector.stop();
  });
});

it('speaks TLS to PostgreSQL, and checks its certificate', async () => {
  const authority = createAuthority();
  const { files } = authority.issue('database');
  const [{ data_directory: dir }] = await postgres.query('show data_directory');
  const { uid, gid } = statSync(dir);
  for (const [from, name] of [
    [files.cert_file, 'server.crt'],
    [files.key_file, 'server.key'],
  ]) {
    copyFileSync(from, join(dir, name));
    chownSync(join(dir, name), uid, gid);
    chmodSync(join(dir, name), 0o600);
  }
  await postgres.query('alter system set ssl = on');
  await postgres.query('select pg_reload_conf()');

  const url = `${await postgres.createDatabase()}?sslmode=verify-full`;
  const distrustful = await Collector.start({ ...base, store: { url } });
  await eventually(() => assert.match(distrustful.process.output, /unable to verify the first certificate/));
  await distrustful.stop();
  const collector = await Collector.start({ ...base, store: { url: `${url}&sslrootcert=${authority.ca_file}` } });
  const model = new RollupModel();
  await model.send(collector);
  await eventually(() => model.verify(collector));
  const sessions =
    "select distinct ssl from pg_stat_ssl join pg_stat_activity using (pid) where application_name = 'metricmeta'";
  assert.deepEqual(await postgres.query(sessions), [{ ssl: true }]);
});
