import { mkdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { expect, it } from 'vitest';
import { listSegments, logDirOf } from '../../../collector/spool/layout.ts';
import { RecordKind } from '../../../collector/spool/record.ts';
import { Spool } from '../../../collector/spool/spool.ts';
import { SyncedFile } from '../../../collector/spool/synced-file.ts';
import { scratchDir } from '../../support/scratch.ts';

const RECORD = { kind: RecordKind.Metrics, samples: 1, receivedMs: 0, payload: Buffer.alloc(960) };

function open({ dir = scratchDir(), sync = 'interval', bestEffort = false } = {}) {
  const spool = new Spool(dir, { logger: pino({ level: 'silent' }), registry: new Registry() });
  spool.configure({ spool: { max_bytes: 10_000, sync }, tenants: 1, readers: [{ name: 'a', bestEffort }] });
  return { spool, dir, logDir: logDirOf(dir, 1) };
}

it('refuses, and does not evict for ever, when a segment cannot be deleted', () => {
  const { spool, logDir } = open({ bestEffort: true });
  for (let record = 0; record < 10; record++) spool.append(1, RECORD);
  const [{ path }] = listSegments(logDir);
  rmSync(path);
  mkdirSync(path);
  expect(() => spool.append(1, RECORD)).toThrow('the spool is full');
});

it('answers again with sync: always after a sync has failed', async () => {
  const { spool, logDir } = open({ sync: 'always' });
  spool.append(1, RECORD);
  renameSync(logDir, `${logDir}.away`);
  await expect(spool.settled(1)).rejects.toThrow('the spool cannot be written');
  renameSync(`${logDir}.away`, logDir);
  spool.append(1, RECORD);
  await expect(spool.settled(1)).resolves.toBeUndefined();
});

it('starts without writing its manifest again', async () => {
  const { spool, dir } = open();
  await spool.close();
  const inode = () => statSync(join(dir, 'spool/manifest.json')).ino;
  const before = inode();
  open({ dir });
  expect(inode()).toBe(before);
});

it('syncs what was written while a sync was under way, and opens a closed file again', async () => {
  const path = join(scratchDir(), 'file');
  const file = new SyncedFile(path);
  file.write([Buffer.from('a')], 0);
  const first = file.sync();
  file.write([Buffer.from('b')], 1);
  await Promise.all([first, file.sync()]);
  expect(file.isSynced).toBe(true);
  file.close();
  file.write([Buffer.from('c')], 2);
  expect(statSync(path).size).toBe(3);
  file.close();
});
