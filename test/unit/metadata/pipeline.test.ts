import { describe, expect, it } from 'vitest';
import { DROP_REASONS } from '../../../collector/metadata/stats.ts';
import { gauge, gauges, infoSeries, MINUTE, pipelineRig, SECOND } from '../../support/metadata.ts';

const keysOn = (rig) => infoSeries(rig.scrape()).map(({ dataid, metric }) => `${dataid} ${metric}`);
const both = [gauge('a'), gauge('a', { dataid: 1002 })];

function listen(rig) {
  const heard = [];
  rig.pipeline.onRound((entries) => heard.push(...entries));
  return heard;
}

describe('a reload', () => {
  it('that blocks metrics withdraws them from the info series, the debounce, the outbox and the listeners', async () => {
    const rig = pipelineRig();
    await rig.publish(
      gauge('debug_a'),
      gauge('x', { name: 'debug.x' }),
      gauge('kept'),
      gauge('debug_a', { dataid: 1002 }),
    );
    const heard = listen(rig);
    rig.see(gauge('debug_a', { unit: 's' }), gauge('debug_new'));
    rig.configure({}, [{ dataid: 1001, blocked_metrics: ['debug*'] }, { dataid: 1002 }]);
    rig.see(gauge('x', { name: 'debug.x' }), gauge('kept'));
    await rig.clock.advance(3 * MINUTE);
    expect([keysOn(rig), heard]).toEqual([['1002 debug_a', '1001 kept'], []]);
    expect(await rig.metric('dropped_total', { reason: 'blacklist' })).toBe(3);
  });

  it('that unblocks a DataID has its entries published again', async () => {
    const rig = pipelineRig();
    await rig.publish(both);
    rig.configure({ blocked_dataids: [1001] });
    await rig.publish(both);
    expect(keysOn(rig)).toEqual(['1002 a']);
    rig.configure({});
    await rig.publish(both);
    expect(keysOn(rig)).toEqual(['1002 a', '1001 a']);
  });

  it('that changes one DataID leaves the others settled, and their refusals too', async () => {
    const rig = pipelineRig({ max_updates_per_dataid: 1 });
    const entries = gauges(2, 'm', { dataid: 1002 });
    await rig.publish(entries);
    const status = rig.pipeline.status(1002);
    rig.configure({ max_updates_per_dataid: 1 }, [{ dataid: 1001, bloom: { capacity: 5 } }, { dataid: 1002 }]);
    expect([rig.see(entries), rig.pipeline.status(1002)]).toEqual([0, status]);
    expect(rig.pipeline.status(1001).filter_capacity).toBe(5);
  });

  it.each(['max_updates_per_dataid', 'max_updates', 'max_pending_entries', 'bloom_capacity', 'max_entry_bytes'])(
    'that raises %s ends its refusals at once',
    async (key) => {
      const rig = pipelineRig({ [key]: 1 });
      await rig.publish(gauge('m0'));
      rig.see(gauges(3));
      rig.configure({});
      await rig.publish(gauges(3));
      expect(keysOn(rig)).toHaveLength(3);
      expect(rig.pipeline.status(1001).throttled).toBeUndefined();
    },
  );

  it('that shortens the intervals applies to what is pending', async () => {
    const rig = pipelineRig({ flush_interval: '30m', debounce_interval: '10m' });
    await rig.publish(gauge('a'));
    await rig.publish(gauge('a', { unit: 's' }));
    rig.configure({ flush_interval: '1s', debounce_interval: '7s' });
    await rig.clock.advance(3 * SECOND);
    expect(infoSeries(rig.scrape())).toMatchObject([{ unit: 's' }]);
  });

  it('switches metadata off and on', async () => {
    const rig = pipelineRig();
    await rig.publish(gauge('a'));
    rig.see(gauge('b'));
    rig.configure({ enabled: false });
    await rig.publish();
    expect([rig.pipeline.observerFor(1001), rig.scrape()]).toEqual([undefined, '']);
    expect(await rig.metric('dropped_total', { reason: 'closed' })).toBe(1);
    rig.configure({});
    await rig.publish(gauge('a'));
    expect(keysOn(rig)).toEqual(['1001 a']);
  });
});

describe('the pipeline', () => {
  it('purges all that it holds for one DataID', async () => {
    const rig = pipelineRig();
    await rig.publish(both);
    const heard = listen(rig);
    rig.see(gauge('pending'));
    rig.pipeline.purge(1001);
    await rig.publish();
    expect([keysOn(rig), heard]).toEqual([['1002 a'], []]);
    expect(rig.pipeline.status(1001)).toMatchObject({ documented: 0, quota_used: 0 });
    await rig.publish(gauge('a', { unit: 's' }));
    expect(heard).toMatchObject([{ unit: 's' }]);
  });

  it('purges the info series of a DataID that has been removed', async () => {
    const rig = pipelineRig();
    await rig.publish(both);
    rig.configure({}, [{ dataid: 1002 }]);
    rig.pipeline.purge(1001);
    expect([keysOn(rig), rig.pipeline.observerFor(1001)]).toEqual([['1002 a'], undefined]);
  });

  it('serves every listener, even after one that throws', async () => {
    const rig = pipelineRig();
    rig.pipeline.onRound(() => {
      throw new Error('broken');
    });
    const heard = listen(rig);
    await rig.publish(gauge('a'));
    expect([heard, rig.logs]).toMatchObject([[gauge('a')], [{ err: { message: 'broken' } }]]);
  });

  it('reports a DataID’s use of its quota and filter', async () => {
    const rig = pipelineRig({}, [{ dataid: 1001, limits: { max_updates: 3 }, bloom: { capacity: 50 } }]);
    await rig.publish(gauges(4));
    expect(rig.pipeline.status(1001)).toEqual({
      documented: 3,
      quota_used: 3,
      quota: 3,
      filter_used: 3,
      filter_capacity: 50,
      throttled: 'dataid_circuit',
    });
  });

  it('exposes its own metrics, with every drop reason and no other label', async () => {
    const rig = pipelineRig();
    await rig.publish(gauges(3));
    rig.see(gauges(3), gauge('m0', { unit: 'ms' }), gauge('m0', { unit: 's' }));
    rig.pipeline.clean(1002);
    rig.pipeline.observerFor(1001).skip('descriptor_mismatch', 7);
    const lines = (await rig.registry.metrics()).replaceAll('bk_collector_metric_metadata_', '').split('\n');
    expect(lines.filter((line) => /^\w/.test(line) && !line.includes('{le='))).toEqual([
      'info_entries 3',
      'pending_entries 1',
      'bloom_versions 3',
      'bloom_rotations_total 0',
      'cleans_total 1',
      'forced_entries_total 0',
      'export_entries_total 3',
      'suppressed_total 3',
      'debounced_total 1',
      'export_failures_total 0',
      ...DROP_REASONS.map((reason) => `dropped_total{reason="${reason}"} 0`),
      'source_dropped_total{reason="unknown_semantics"} 0',
      'source_dropped_total{reason="descriptor_mismatch"} 7',
      'flush_duration_seconds_sum 0',
      'flush_duration_seconds_count 1',
    ]);
  });
});
