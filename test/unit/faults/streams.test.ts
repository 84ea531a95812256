import { once } from 'node:events';
import { connect } from 'node:http2';
import { expect, it, onTestFinished } from 'vitest';
import { http2Listener } from '../../../collector/servers/http2.ts';
import { eventually } from '../../support/eventually.ts';

it('cuts a connection with more than its share of too many streams, and serves one with fewer', async () => {
  let held = 0;
  const { server } = http2Listener((stream, headers) => {
    if (headers[':path'] === '/calm') stream.respond({ ':status': 200 }, { endStream: true });
    else held++;
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const open = async () => {
    const session = connect(`http://127.0.0.1:${server.address().port}`).on('error', () => {});
    onTestFinished(() => session.destroy());
    await once(session, 'remoteSettings');
    return session;
  };
  const flood = (session) => {
    for (let call = 0; call < 256; call++) session.request({ ':method': 'POST' }).on('error', () => {});
  };
  const [calm, late, ...early] = await Promise.all(Array.from({ length: 34 }, open));

  early.forEach(flood);
  await eventually(() => expect(held).toBe(32 * 256));
  const [answer] = await once(calm.request({ ':path': '/calm' }), 'response');
  expect(answer[':status']).toBe(200);

  flood(late);
  await eventually(() => expect(late.destroyed).toBe(true));
  expect(held).toBeLessThan(33 * 256);
  expect([calm, ...early].filter((session) => session.destroyed)).toEqual([]);
});
