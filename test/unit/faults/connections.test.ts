import { once } from 'node:events';
import { connect } from 'node:http2';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, it } from 'vitest';
import { http2Listener } from '../../../collector/servers/http2.ts';
import { eventually } from '../../support/eventually.ts';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

it('holds nothing of a gRPC connection that has closed', async () => {
  const listener = http2Listener((stream) => stream.respond({ ':status': 200 }, { endStream: true }));
  const sessions = [];
  listener.server.on('session', (session) => sessions.push(new WeakRef(session)));
  await once(listener.server.listen(0, '127.0.0.1'), 'listening');
  for (let count = 0; count < 20; count++) {
    const client = connect(`http://127.0.0.1:${listener.server.address().port}`);
    await once(client.request().resume(), 'close');
    client.close();
    await once(client, 'close');
  }

  expect(sessions).toHaveLength(20);
  await eventually(() => {
    collectGarbage();
    expect(sessions.filter((session) => session.deref() !== undefined).length).toBe(0);
  }, 5000);
  await listener.close();
});
