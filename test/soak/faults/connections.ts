import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect as connectHttp2 } from 'node:http2';
import { connect, type Socket } from 'node:net';
import { tokenOf } from '../../support/collector.ts';
import { eventually } from '../../support/eventually.ts';
import { METRICS_EXPORT } from '../../support/grpc.ts';
import { Rig, ROGUE, type Plan } from '../rig.ts';

const AT_ONCE = 100;
const AUTHORIZATION = `Bearer ${tokenOf(ROGUE)}`;
const requestHead = (framing: string) =>
  `POST /v1/metrics HTTP/1.1\r\nhost: soak\r\nauthorization: ${AUTHORIZATION}\r\n` +
  `content-type: application/x-protobuf\r\n${framing}\r\n\r\n`;

async function open({ collector }: Rig, port: string, count: number) {
  const [host, number] = collector.listen[port].split(':');
  const sockets: Socket[] = [];
  while (sockets.length < count) {
    const group = Array.from({ length: Math.min(AT_ONCE, count - sockets.length) }, () =>
      connect(Number(number), host),
    );
    await Promise.all(group.map((socket) => once(socket.on('error', () => {}).resume(), 'connect')));
    sockets.push(...group);
  }
  return sockets;
}

const closeAll = (sockets) => sockets.forEach((socket) => socket.destroy());

/** Connections that never speak, on each port in turn. The short form has more of them than the collector has files. */
export async function idleConnections({ isQuick }: Plan) {
  const rig = await Rig.create();
  if (isQuick) rig.collector.launcher = ['sh', '-c', 'ulimit -n 400; exec "$@"', 'sh'];
  await rig.start();
  for (const port of ['http', 'grpc', 'tars', 'admin']) {
    const sockets = await open(rig, port, isQuick ? 500 : 10_000);
    await rig.progress(isQuick ? 8 : 100);
    await rig.delivery();
    closeAll(sockets);
    if (isQuick) continue;
    await eventually(() => assert.ok(rig.collector.openFiles < 100)).catch(() =>
      assert.fail(
        `${port} keeps closed connections: ${rig.collector.openFiles} files\n${rig.collector.describeFiles()}`,
      ),
    );
  }
  assert.equal(rig.ledger.requests('refused').length, 0);
  return rig.finish();
}

/** One tenant stalls more bodies and calls than there is room for, and sends a body a byte at a time. */
export async function slowBodies({ isQuick }: Plan) {
  const rig = await Rig.create();
  const { collector } = rig;
  await rig.start(isQuick ? { limits: { max_inflight_bytes: '2MiB' } } : {});

  const partBytes = isQuick ? 8192 : 65_536;
  const stalled = await open(rig, 'http', isQuick ? 300 : 2500);
  const part = Buffer.alloc(partBytes);
  for (const socket of stalled) socket.write(requestHead(`content-length: ${2 * partBytes}`), () => socket.write(part));
  await rig.sees('requests_total', { code: 429 });
  await rig.progress(10);
  if (!isQuick) await rig.sees('requests_total', { code: 408 });
  closeAll(stalled);

  const sessions = Array.from({ length: isQuick ? 17 : 600 }, () => connectHttp2(`http://${collector.listen.grpc}`));
  const headers = { ':method': 'POST', ':path': METRICS_EXPORT, authorization: AUTHORIZATION };
  for (const session of sessions) {
    await once(
      session.on('error', () => {}),
      'remoteSettings',
    );
    for (let call = 0; call < 256; call++) session.request(headers).on('error', () => {});
  }
  await rig.sees('requests_total', { protocol: 'otlp_grpc', code: 429 });
  await rig.progress(10);
  closeAll(sessions);
  await rig.sees('requests_total', { protocol: 'otlp_grpc', code: 400 }, 4000);

  const [trickle] = await open(rig, 'http', 1);
  trickle.write(`${requestHead('transfer-encoding: chunked')}${'1\r\n\0\r\n'.repeat(isQuick ? 50_000 : 4e6)}0\r\n\r\n`);
  assert.match(String(await once(trickle, 'data')), /^HTTP\/1.1 40[08]/);
  trickle.destroy();

  await eventually(async () => assert.equal(await collector.metric('metricmeta_inflight_bytes'), 0));
  assert.equal(rig.ledger.requests('refused').length, 0, 'another tenant was refused');
  return rig.finish();
}
