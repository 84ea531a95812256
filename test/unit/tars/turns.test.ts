import { once } from 'node:events';
import { expect, it, onTestFinished } from 'vitest';
import { tarsService } from '../../../collector/receivers/tars/service.ts';
import { tcpListener } from '../../../collector/servers/tcp.ts';
import { tenant, tokenOf } from '../../support/collector.ts';
import { openGateway } from '../../support/receiving.ts';
import { propertyCall, requestFrame, TarsClient } from '../../support/tars.ts';

const [FLOODER, OTHER] = [1001, 1002];

/** The port is in this process, so all that a test writes at once is ready before any of it is read. */
async function openPort(limits = {}) {
  const { gateway, config, close } = openGateway({ tenants: [tenant(FLOODER), tenant(OTHER)], limits });
  const spooled: number[] = [];
  gateway.ingest.withholding = (dataid) => void spooled.push(dataid);
  const listener = tcpListener(tarsService(gateway, () => config.tars));
  const accepted = [];
  listener.server.on('connection', (socket) => accepted.push(socket)).listen(0, '127.0.0.1');
  await once(listener.server, 'listening');
  onTestFinished(async () => {
    for (const socket of accepted) socket.destroy();
    await listener.close();
    await close();
  });
  const connect = async (dataid: number) => {
    const client = await TarsClient.connect({ listen: { tars: `127.0.0.1:${listener.server.address().port}` } });
    await client.send(report(dataid, 0), 0);
    client.answers.length = spooled.length = 0;
    return client;
  };
  const connectMany = (length: number) => Promise.all(Array.from({ length }, () => connect(FLOODER)));
  return { gateway, listener, accepted, spooled, connect, connectMany };
}

let lastProperty = 0;

/** As a stock reporter sends it, with the token in its name. */
function report(dataid: number, id: number, options = {}) {
  const module = `X-BK-TOKEN:${tokenOf(dataid)}:Shop.Cart`;
  const call = propertyCall([{ module, name: `p${++lastProperty}`, values: { Sum: 1 } }]);
  return requestFrame(call, { id, token: '', ...options });
}

const idsUpTo = (length: number) => Array.from({ length }, (_, index) => index + 1);
const pipelined = (calls: number, options = {}) =>
  Buffer.concat(idsUpTo(calls).map((id) => report(FLOODER, id, options)));

it.each([
  ['pipelined on one connection', 1, 300],
  ['on many connections', 150, 2],
])('takes another tenant at the same address before a flood that is %s', async (_name, connections, calls) => {
  const { spooled, connect, connectMany } = await openPort();
  const [flooders, other] = [await connectMany(connections), await connect(OTHER)];
  await Promise.all([
    ...flooders.map((client) => client.send(pipelined(calls), calls)),
    other.send(report(OTHER, 1), 1),
  ]);
  expect(spooled).toHaveLength(301);
  expect(spooled.indexOf(OTHER)).toBeLessThan(100);
  for (const { answers } of flooders) {
    expect(answers.map(({ id, result }) => [id, result])).toEqual(idsUpTo(calls).map((id) => [id, 0]));
  }
});

it('gives no more turns to a sender that makes up tokens', async () => {
  const { gateway, connect } = await openPort();
  const [flooder, other] = [await connect(FLOODER), await connect(OTHER)];
  const codes: number[] = [];
  gateway.requests.answered = (_protocol, code) => void codes.push(code);
  const flood = Buffer.concat(idsUpTo(300).map((id) => report(FLOODER, id, { token: `made-up-${id}` })));
  await Promise.all([flooder.send(flood, 300), other.send(report(OTHER, 1), 1)]);
  expect(codes.filter((code) => code === 401)).toHaveLength(300);
  expect(codes.indexOf(200)).toBeLessThan(100);
});

it('reads only a little ahead of the calls that it has run, whatever a body may be', async () => {
  const { gateway, accepted, connect } = await openPort({ max_body_bytes: 1000 });
  const client = await connect(FLOODER);
  const flood = pipelined(8000);
  let [run, mostAhead] = [0, 0];
  gateway.ingest.withholding = () => {
    mostAhead = Math.max(mostAhead, accepted[0].bytesRead - (++run * flood.length) / 8000);
  };
  await client.send(flood, 8000);
  expect(client.answers.filter(({ result }) => result === 0)).toHaveLength(8000);
  expect(mostAhead).toBeLessThan(flood.length / 3);
});

it('counts waiting calls in the in-flight budget, closes what does not fit, and gives the room back', async () => {
  const { gateway, connect, connectMany } = await openPort({ max_inflight_bytes: 200_000 });
  const [flooders, other] = [await connectMany(20), await connect(OTHER)];
  for (const { socket } of flooders) socket.end(pipelined(200));
  other.socket.end(Buffer.concat(idsUpTo(200).map((id) => report(OTHER, id))));
  await Promise.all([other, ...flooders].map(({ closed }) => closed));
  const outcomeOf = ({ answers }) => answers.find(({ result }) => result !== 0)?.result ?? answers.length;
  expect(new Set(flooders.map(outcomeOf))).toEqual(new Set([200, -9]));
  expect(outcomeOf(other)).toBe(200);
  expect(() => gateway.inflight.claim('').take(200_000)).not.toThrow();
});

it('runs the calls that wait before it refuses the half frame behind them', async () => {
  const client = await (await openPort()).connect(FLOODER);
  client.socket.end(pipelined(300).subarray(0, -1));
  await client.closed;
  expect(client.answers.filter(({ result }) => result === 0)).toHaveLength(299);
  expect(client.answers.filter(({ result }) => result !== 0)).toMatchObject([{ id: 300, result: -1 }]);
});

it('does not stop before it has run the one-way calls of a connection that is gone', async () => {
  const { listener, accepted, spooled, connect } = await openPort();
  const client = await connect(FLOODER);
  const flood = pipelined(300, { isOneWay: true });
  const end = accepted[0].bytesRead + flood.length;
  client.socket.write(flood);
  while (accepted[0].bytesRead < end) await once(accepted[0], 'data');
  accepted[0].destroy();
  await listener.close();
  expect(spooled).toHaveLength(300);
});
