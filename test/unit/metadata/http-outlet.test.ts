import { afterEach, describe, expect, it } from 'vitest';
import { eventually } from '../../support/eventually.ts';
import { startEndpoint } from '../../support/metadata-endpoint.ts';
import { gauge, infoSeries, MINUTE, pipelineRig, SECOND } from '../../support/metadata.ts';

const cleanups = [];
afterEach(() => Promise.all(cleanups.splice(0).map((cleanup) => cleanup())));

async function endpointAnswering(...statuses) {
  const endpoint = await startEndpoint(statuses);
  cleanups.push(endpoint.close);
  return endpoint;
}

/** Sends one entry, and lets its first request start. */
async function sendTo(endpoint) {
  const rig = pipelineRig({ endpoint: endpoint.url });
  rig.see(gauge('a'));
  await rig.clock.advance(200);
  await eventually(() => expect(endpoint.requests).toHaveLength(1));
  return rig;
}

const reaches = (rig, metric, value) => eventually(async () => expect(await rig.metric(metric)).toBe(value));

describe('the HTTP outlet', () => {
  it('posts a JSON array in place of info series', async () => {
    const endpoint = await endpointAnswering();
    const rig = await sendTo(endpoint);
    await reaches(rig, 'export_entries_total', 1);
    expect(endpoint.requests).toMatchObject([{ method: 'POST', path: '/entries', contentType: 'application/json' }]);
    expect(endpoint.accepted).toEqual([
      {
        dataid: 1001,
        __scope_type: 'APM',
        __scope: 'cart-app',
        __metric: 'a',
        __name: 'a',
        __description: null,
        __unit: null,
        __temporality: 'delta',
        __interval: null,
        __original_type: 'gauge',
        __type: 'gauge',
        __usage: 'last',
      },
    ]);
    expect(rig.scrape()).toBe('');
  });

  it.each([307, 400, 429, 503, 'reset'])(
    'keeps a batch that is answered with %s, and sends it again',
    async (status) => {
      const endpoint = await endpointAnswering(status);
      const rig = await sendTo(endpoint);
      await reaches(rig, 'export_failures_total', 1);
      expect([await rig.metric('pending_entries'), endpoint.accepted]).toEqual([1, []]);
      await rig.clock.advance(2 * SECOND);
      await reaches(rig, 'export_entries_total', 1);
      expect(endpoint.requests.map(({ path }) => path)).toEqual(['/entries', '/entries']);
    },
  );

  it('gives up on a request at the deadline', async () => {
    const endpoint = await endpointAnswering('hang');
    const rig = await sendTo(endpoint);
    await rig.clock.advance(5 * SECOND);
    await reaches(rig, 'export_failures_total', 1);
    expect(rig.logs[0].err.message).toContain('export_timeout');
  });

  it('cancels a request on Stop, and sends its batch in the last round', async () => {
    const endpoint = await endpointAnswering('hang');
    const rig = await sendTo(endpoint);
    await rig.pipeline.stop();
    expect(endpoint.accepted).toMatchObject([{ __metric: 'a' }]);
  });

  it('can be replaced live, and its successor is told everything', async () => {
    const [stuck, next] = [await endpointAnswering('hang'), await endpointAnswering()];
    const rig = await sendTo(stuck);
    rig.configure({ endpoint: next.url });
    await eventually(async () => {
      await rig.clock.advance(10);
      expect(await rig.metric('export_entries_total')).toBe(1);
    });
    expect(next.accepted).toMatchObject([{ __metric: 'a' }]);

    rig.configure({});
    rig.see(gauge('a'));
    await rig.clock.advance(MINUTE);
    expect(infoSeries(rig.scrape())).toMatchObject([{ metric: 'a' }]);
  });
});
