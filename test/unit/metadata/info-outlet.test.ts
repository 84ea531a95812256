import { describe, expect, it } from 'vitest';
import { gauge, gauges, HOUR, infoSeries, MINUTE, pipelineRig, SECOND } from '../../support/metadata.ts';

const metricsOn = (page) => infoSeries(page).map(({ metric }) => metric);

describe('info series', () => {
  it('are the default outlet, and carry every field', async () => {
    const rig = pipelineRig();
    const fields = { name: 'request.duration', description: '请求耗时', unit: 's', intervalMs: 60_000 };
    await rig.publish(
      gauge('request_duration_sum', { ...fields, originalType: 'histogram', type: 'counter', usage: 'sum' }),
    );
    expect(rig.scrape().split('\n').slice(1)).toEqual([
      '# TYPE bk_collector_metric_metadata_info gauge',
      'bk_collector_metric_metadata_info{dataid="1001",scope_type="APM",scope="cart-app",' +
        'metric="request_duration_sum",name="request.duration",description="请求耗时",unit="s",temporality="delta",' +
        'interval="60000",original_type="histogram",type="counter",usage="sum",present="15"} 1',
      '',
    ]);
  });

  it.each([
    [{}, '0'],
    [{ unit: '', description: '' }, '0'],
    [{ unit: '1' }, '1'],
    [{ description: 'd' }, '2'],
    [{ intervalMs: 5 }, '4'],
    [{ usage: 'max' }, '8'],
  ])('say which fields are known: %j', async (fields, present) => {
    const rig = pipelineRig();
    await rig.publish(gauge('a', { usage: null, ...fields }));
    expect(infoSeries(rig.scrape())).toMatchObject([{ present }]);
  });

  it('keep a sender’s text as text', async () => {
    const rig = pipelineRig();
    const text = 'a"} 1\nforged{b="\\n\\ $& 😀';
    const fields = { scope: text, name: text, description: text, unit: text };
    await rig.publish(gauge(text, fields));
    expect(infoSeries(rig.scrape())).toMatchObject([{ metric: text, ...fields }]);
  });

  it('show only the latest version of a key, even when they are at capacity', async () => {
    const rig = pipelineRig({ max_pending_entries: 1 });
    await rig.publish(gauge('a', { unit: 'ms' }));
    rig.see(gauge('a', { unit: 's' }));
    await rig.clock.advance(2 * MINUTE);
    expect(infoSeries(rig.scrape())).toMatchObject([{ unit: 's' }]);
    expect(await rig.metric('info_entries')).toBe(1);
  });

  it('expire info_retention after their first scrape, however late that is', async () => {
    const rig = pipelineRig();
    await rig.publish(gauge('a'));
    await rig.clock.advance(30 * MINUTE);
    expect(metricsOn(rig.scrape())).toEqual(['a']);
    await rig.clock.advance(2 * MINUTE - 1);
    expect(metricsOn(rig.scrape())).toEqual(['a']);
    await rig.clock.advance(1);
    expect(rig.scrape()).toBe('');
  });

  it('expire unscraped after half of full_report_interval', async () => {
    const rig = pipelineRig();
    await rig.publish(gauge('a'));
    await rig.clock.advance(HOUR - 10 * SECOND);
    expect(await rig.metric('info_entries')).toBe(1);
    await rig.clock.advance(10 * SECOND);
    expect(await rig.metric('info_entries')).toBe(0);
  });

  it('refuse a whole batch that does not fit, and take it once others have expired', async () => {
    const rig = pipelineRig({ max_pending_entries: 3 });
    await rig.publish(gauges(2, 'old'));
    await rig.publish(gauges(2, 'new'));
    expect(metricsOn(rig.scrape())).toEqual(['old0', 'old1']);
    expect(await rig.metric('pending_entries')).toBe(2);
    await rig.clock.advance(3 * MINUTE);
    expect(metricsOn(rig.scrape())).toEqual(['new0', 'new1']);
    expect(rig.logs.map(({ level }) => level)).toEqual([40, 30]);
    expect(rig.logs[0].err.message).toContain('max_pending_entries');
  });

  it('do not count a scrape that broke off', async () => {
    const rig = pipelineRig();
    await rig.publish(gauges(1000));
    const [firstChunk] = rig.pipeline.infoPage();
    expect(infoSeries(firstChunk).length).toBeLessThan(1000);
    await rig.clock.advance(5 * MINUTE);
    expect(infoSeries(rig.scrape())).toHaveLength(1000);
  });

  it('can be published to during a scrape, which does not count for what it missed', async () => {
    const rig = pipelineRig({ debounce_interval: '0s', flush_interval: '1s' });
    await rig.publish(gauges(1000));
    const page = rig.pipeline.infoPage()[Symbol.iterator]();
    const start = page.next().value;
    await rig.publish(gauge('m0', { unit: 's' }), gauge('m999', { unit: 's' }));
    expect(metricsOn(start + [...page].join(''))).toEqual(gauges(1000).map(({ metric }) => metric));
    await rig.clock.advance(3 * MINUTE);
    expect(metricsOn(rig.scrape())).toEqual(['m0', 'm999']);
  });
});
