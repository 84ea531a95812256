import { connect } from 'node:net';
import { once } from 'node:events';
import { beforeAll, expect, it } from 'vitest';
import { bytes, frame, int, map, string } from '../../collector/receivers/tars/encoding.ts';
import { writeFiles } from '../support/config.ts';
import { createAuthority } from '../support/certificates.ts';
import { Collector, tenant } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { Sink } from '../support/sink.ts';
import { callTars, PROPERTY, propertyCall, requestFrame, STAT, statCall, TarsClient } from '../support/tars.ts';

let collector;
let sink;
let base;

beforeAll(async () => {
  sink = await Sink.start();
  const tenants = [tenant(1001), tenant(1002, { limits: { samples_per_second: 1 } }), tenant(1003, { suspend: true })];
  base = { tenants, remote_write: [sink.backend()], tars: { aggregate_interval: '20ms' } };
  collector = await Collector.start(base);
});

const sum = (name, value = 1) => propertyCall([{ name, values: { Sum: value } }]);
const inflightIs = (bytes) =>
  eventually(async () => expect(await collector.metric('metricmeta_inflight_bytes')).toBe(bytes));
const manyProperties = (count) =>
  propertyCall(Array.from({ length: count }, (_, index) => ({ name: `p${index}`, values: { Max: 1 } })));

it('answers a call with the bytes that bk-collector does', async () => {
  const client = await TarsClient.connect(collector);
  expect((await client.send(requestFrame(sum('a'), { id: 2 }), 2)).hex).toBe('0000001210012c30024c5c6d0000010c780c');
  client.close();
});

it.each([
  ['a stock servant name', { ...sum('a'), servant: 'tars.tarsproperty.PropertyObj' }, {}, 0, /^$/],
  ['a ping', { servant: STAT, method: 'tars_ping' }, { token: '' }, 0, /^$/],
  ['trace samples', { servant: STAT, method: 'reportSampleMsg' }, { token: '' }, 0, /^$/],
  ['an empty report', statCall([]), { token: '' }, 0, /^$/],
  ['no token', sum('a'), { token: '' }, 1, /required.*X-BK-TOKEN/],
  ['a wrong token', statCall([{}]), { token: 'wrong' }, 1, /^the token is not known$/],
  ['a suspended tenant', sum('a'), { dataid: 1003 }, 1, /suspended/],
  ['an unknown servant', { ...sum('a'), servant: 'X-BK-TOKEN:secret:Obj' }, {}, -4, /^no such servant(?!.*secret)/],
  ['an unknown function', { servant: PROPERTY, method: 'constructor' }, {}, -3, /no function "constructor"/],
  ['arguments of another type', { ...sum('a'), args: int(1, 5) }, {}, -1, /field 1 is not a map/],
  ['arguments cut short', { ...sum('a'), args: sum('a').args.subarray(0, -3) }, {}, -1, /cut short/],
  ['the JSON version', sum('a'), { version: 5 }, -1, /version 5/],
])('answers %s', async (_name, call, options, result, description) => {
  expect(await callTars(collector, call, options)).toMatchObject({
    result,
    description: expect.stringMatching(description),
  });
});

it("takes TUP's arguments by name", async () => {
  const { args, ...call } = sum('by_tup', 4);
  const argument = Buffer.concat([Buffer.of(args[0] & 15), args.subarray(1)]);
  const socket = connect(Number(collector.listen.tars.split(':')[1]), '127.0.0.1');
  socket.write(requestFrame({ ...call, args: map(0, [[string(0, 'statmsg'), bytes(1, argument)]]) }, { version: 3 }));
  const [answer] = await once(socket, 'data');
  socket.destroy();
  expect(answer.includes(Buffer.concat([string(0, 'STATUS_RESULT_CODE'), string(1, '0')]))).toBe(true);
  expect(await sink.received(1, 'by_tup_sum')).toMatchObject([{ value: 4 }]);
});

it('answers overload to a tenant over its rate, for Stat and Property alike', async () => {
  expect((await callTars(collector, manyProperties(1000), { dataid: 1002 })).result).toBe(0);
  for (const call of [sum('a'), statCall([{ success: 1 }])]) {
    const answer = await callTars(collector, call, { dataid: 1002 });
    expect(answer).toMatchObject({ result: -9, description: expect.stringContaining('samples_per_second') });
  }
});

it('never answers a one-way call, counts its failure, and goes on after a broken packet', async () => {
  const refused = () => collector.metric('metricmeta_requests_total', { protocol: 'tars', code: 401 });
  const before = await refused();
  const client = await TarsClient.connect(collector);
  client.socket.write(requestFrame(sum('one_way'), { id: 7, isOneWay: true }));
  client.socket.write(requestFrame(sum('one_way'), { id: 8, isOneWay: true, token: 'wrong' }));
  client.socket.write(frame([int(1, 1), int(2, 0), int(4, 9), Buffer.from('garbage')]));
  client.socket.end(requestFrame(statCall([{ success: 1 }]), { id: 10 }));
  await client.closed;
  expect(client.answers.map(({ id, result }) => [id, result])).toEqual([
    [9, -1],
    [10, 0],
  ]);
  expect(await sink.received(1, 'one_way_sum')).toHaveLength(1);
  expect(await refused()).toBe(before + 1);
});

it('takes a frame of many chunks, and gives its room back', async () => {
  expect((await callTars(collector, manyProperties(10_000))).result).toBe(0);
  await sink.received(1, 'p9999_max');
  await inflightIs(0);
});

it.each([
  ['a length under 4', Buffer.of(0, 0, 0, 3), /length 3/],
  ['a length over 10 MiB', Buffer.of(0, 0xa0, 0, 1), /over 10485760 bytes/],
  ['HTTP', Buffer.from('GET / HTTP/1.1\r\n\r\n'), /not Tars/],
])('closes the connection on %s, once earlier calls are answered', async (_name, garbage, description) => {
  const client = await TarsClient.connect(collector);
  client.socket.write(Buffer.concat([requestFrame(statCall([{ success: 1 }]), { id: 5 }), garbage]));
  await client.closed;
  expect(client.answers).toMatchObject([
    { result: -1, description: expect.stringMatching(description) },
    { id: 5, result: 0 },
  ]);
});

it('holds half-sent frames within the in-flight budget, and frees one whose sender has gone', async () => {
  await collector.reconfigure({ ...base, limits: { max_inflight_bytes: 3000, max_batch_bytes: 100_000 } });
  const whole = requestFrame(manyProperties(60), { id: 3 });
  const [first, second] = [await TarsClient.connect(collector), await TarsClient.connect(collector)];
  first.socket.write(whole.subarray(0, 2000));
  await inflightIs(2000);
  expect(await second.send(whole.subarray(0, 2000), 3)).toMatchObject({ result: -9 });
  first.socket.resetAndDestroy();
  await inflightIs(0);
  expect(await callTars(collector, manyProperties(100))).toMatchObject({
    description: expect.stringContaining('max_inflight_bytes'),
  });
});

it.each([150, 1000])('refuses a Stat call of %i entries that would take too much memory', async (length) => {
  await collector.reconfigure({ ...base, limits: { max_batch_bytes: 100_000 } });
  const call = statCall(Array.from({ length }, (_, code) => ({ code })));
  expect(await callTars(collector, call)).toMatchObject({
    result: -1,
    description: expect.stringContaining('max_batch_bytes'),
  });
});

it('times out a half-sent frame, even one that trickles, but not an idle connection', async () => {
  await collector.reconfigure({ ...base, limits: { body_timeout: '300ms' } });
  const [idle, slow] = [await TarsClient.connect(collector), await TarsClient.connect(collector)];
  await idle.call(sum('a'));
  const whole = requestFrame(manyProperties(1000), { id: 4 });
  let sent = 100;
  const answer = slow.send(whole.subarray(0, sent), 4);
  const trickle = setInterval(() => slow.socket.write(whole.subarray(sent, ++sent)), 50);
  await slow.closed.finally(() => clearInterval(trickle));
  expect(await answer).toMatchObject({ result: -1, description: expect.stringContaining('body_timeout') });
  await inflightIs(0);
  expect((await idle.call(sum('a'))).result).toBe(0);
  idle.close();
});

it("takes bk-collector's AES token in a name, and labels series with its application", async () => {
  const [key_file] = writeFiles({ key: 'example-key-one' });
  await collector.reconfigure({ ...base, bk_tokens: { key_file, iv: '0123456789abcdef' } });
  const name = 'X-BK-TOKEN:MDEyMzQ1Njc4OWFiY2RlZuBDdAw8f7s9vANcMk856wCv65ds1G9Cv1+YpWmMLOL7:Shop.Aes';
  await callTars(collector, statCall([{ caller: name, success: 1 }]), { token: '' });
  await callTars(collector, propertyCall([{ module: name, name: 'a', values: { Sum: 1 } }]), { token: '' });
  const samples = await sink.received(9, ({ labels }) => labels.service_name === 'Shop.Aes');
  expect(new Set(samples.map(({ labels }) => `${labels.dataid} ${labels.app_name}`))).toEqual(new Set(['1001 demo']));
});

it('serves TLS when it is configured, and then nothing else', async () => {
  const authority = createAuthority();
  const secure = await Collector.start({ ...base, tls: authority.issue('collector').files });
  expect((await callTars(secure, sum('secure'), { tls: { ca: authority.ca } })).result).toBe(0);
  expect(await sink.received(1, 'secure_sum')).toMatchObject([{ labels: { instance: '127.0.0.1' } }]);
  const plain = connect(Number(secure.listen.tars.split(':')[1]), '127.0.0.1').on('error', () => {});
  await new Promise((resolve) =>
    plain
      .resume()
      .on('close', resolve)
      .write(requestFrame(sum('plain'))),
  );
  expect(await secure.metric('metricmeta_requests_total', { protocol: 'tars' })).toBe(1);
});
