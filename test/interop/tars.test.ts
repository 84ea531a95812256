import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { tars } from '@tars/monitor/stat/StatFProxy.js';
import stream from '@tars/stream';
import { beforeAll, expect, it } from 'vitest';
import { parse } from 'yaml';
import { Collector, tokenOf } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { Process } from '../support/process.ts';
import { Sink } from '../support/sink.ts';
import { codeBlocks } from '../support/snippets.ts';
import { STAT } from '../support/tars.ts';

const example = (language) => codeBlocks('tars-and-otp.md').find((block) => block.language === language).code;

let collector;
let sink;
let port;

beforeAll(async () => {
  sink = await Sink.start();
  collector = await Collector.start({ remote_write: [sink.backend()], ...parse(example('yaml')) });
  port = collector.listen.tars.split(':')[1];
});

const valuesOf = async (count, service) => {
  const samples = await sink.received(
    count,
    ({ name, labels }) => labels.service_name === service && !name.endsWith('_bucket'),
  );
  return Object.fromEntries(
    samples.map(({ name, labels, value }) => [`${name} ${labels.code_type ?? ''}`.trim(), value]),
  );
};

it("takes @tars/monitor's reports, set up as the docs say, and answers @tars/rpc", async () => {
  const configFile = join(collector.dir, 'server.conf');
  writeFileSync(configFile, example('xml').replaceAll('4319', port).replace('TOKEN-HERE', tokenOf(1001)));
  const server = new Process(process.execPath, [
    join(import.meta.dirname, 'tars-reporter.cjs'),
    configFile,
    tokenOf(1001),
  ]);

  await eventually(() => expect(server.output).toContain('{"answers"'));
  const { answers } = JSON.parse(/^\{"answers".*/m.exec(server.output)[0]);
  expect(answers).toEqual([0, { code: 1, message: 'the token is not known' }]);
  expect(await valuesOf(6, 'Shop.Mail')).toMatchObject({ 'origin_rpc_client_handled_total success': 5 });
  expect(await valuesOf(10, 'Shop.Cart')).toEqual({
    'rpc_client_handled_total success': 2,
    'rpc_client_handled_total timeout': 1,
    'rpc_client_handled_seconds_count timeout': 2,
    'rpc_client_handled_seconds_sum timeout': 0.158,
    queue_len_sum: 543,
    queue_len_avg: 181,
    queue_len_count: 3,
    queue_len_max: 500,
    queue_len_min: 3,
    queue_len_distr_count: 2,
  });
  await server.stop();
});

it("answers @tars/stream's TUP in a form that it reads", async () => {
  async function call(masterName) {
    const entries = new stream.Map(tars.StatMicMsgHead, tars.StatMicMsgBody);
    entries.put(
      Object.assign(new tars.StatMicMsgHead(), { masterName }),
      Object.assign(new tars.StatMicMsgBody(), { count: 4 }),
    );
    const request = Object.assign(new stream.Tup(), { servantName: STAT, funcName: 'reportMicMsg', requestId: 77 });
    request.tupVersion = stream.Tup.TUP_SIMPLE;
    request.writeMap('msg', entries);
    request.writeBoolean('bFromClient', true);
    const socket = connect(Number(port), '127.0.0.1').end(request.encode().toNodeBuffer());
    const answer = new stream.Tup();
    answer.decode(new stream.BinBuffer((await once(socket, 'data'))[0]));
    return answer;
  }

  const kept = await call(`X-BK-TOKEN:${tokenOf(1001)}:Shop.Tup`);
  expect([kept.requestId, kept.getTarsResultCode(), kept.readInt32('')]).toEqual([77, 0, 0]);
  expect(await valuesOf(6, 'Shop.Tup')).toMatchObject({ 'rpc_client_handled_total success': 4 });
  const refused = await call('X-BK-TOKEN:wrong:Shop.Tup');
  expect([refused.getTarsResultCode(), refused.getTarsResultDesc()]).toEqual([1, 'the token is not known']);
});
