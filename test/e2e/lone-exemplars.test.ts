/** Exemplars whose sample came in an earlier request, on their way to a backend of version 2. */
import { expect, it } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { startPipeline } from '../support/pipeline.ts';
import { startPrometheus } from '../support/prometheus.ts';
import { remoteWrite } from '../support/senders.ts';

const sample = (name: string) => ({ labels: { __name__: name }, samples: [{ value: 3, timestamp: Date.now() }] });
const lone = (name: string, id: string) => ({
  labels: { __name__: name },
  exemplars: [{ labels: { trace_id: id }, value: 1, timestamp: Date.now() }],
});

async function start(...args: string[]) {
  const prometheus = await startPrometheus({ args: ['--enable-feature=exemplar-storage', ...args] });
  const { collector } = await startPipeline({
    remote_write: [{ url: prometheus.writeUrl, protocol: 2, batch_wait: '10ms' }],
  });
  const count = (outcome: string) => collector.metric(`metricmeta_${outcome}_samples_total`);
  return { prometheus, collector, count };
}

it('reach Prometheus, with other samples or with none', async () => {
  const { prometheus, collector, count } = await start();
  const hasExemplars = (...ids: string[]) =>
    eventually(async () => {
      const [found] = await prometheus.api('query_exemplars', { query: 'hits' });
      expect(found.exemplars.map(({ labels }) => labels.trace_id)).toEqual(ids);
    });
  await remoteWrite(collector, 2, [sample('hits')]);
  await remoteWrite(collector, 2, [lone('hits', 'a'), sample('other')]);
  await hasExemplars('a');
  await remoteWrite(collector, 2, [lone('hits', 'b')]);
  await hasExemplars('a', 'b');
  await eventually(async () => expect([await count('delivered'), await count('dropped')]).toEqual([4, 0]));
  expect((await prometheus.query('hits[1h]'))[0].values).toHaveLength(1);
});

it('hold up no sample when the backend takes only version 2', async () => {
  const { collector, count } = await start(
    '--web.remote-write-receiver.accepted-protobuf-messages=io.prometheus.write.v2.Request',
  );
  await remoteWrite(collector, 2, [lone('hits', 'a'), sample('first')]);
  await eventually(async () => expect(await count('dropped')).toBe(1));
  await remoteWrite(collector, 2, [sample('second')]);
  await eventually(async () => expect(await count('delivered')).toBe(2));
});
