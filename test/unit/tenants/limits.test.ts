import { describe, expect, it } from 'vitest';
import { ActiveSeries } from '../../../collector/tenants/active-series.ts';
import { RateLimit } from '../../../collector/tenants/rate-limit.ts';
import { avalanche } from '../../../collector/wire/hash.ts';

const MINUTE = 60_000;

describe('the rate limit', () => {
  it('lets the set rate through over time, whatever the size of requests', () => {
    for (const size of [1, 30, 5000]) {
      const limit = new RateLimit(100, 0);
      let taken = 0;
      for (let nowMs = 0; nowMs < 10 * MINUTE; nowMs += 5) {
        if (limit.waitSec(nowMs) > 0) continue;
        limit.take(size);
        taken += size;
      }
      expect(Math.abs(taken - 60_000)).toBeLessThanOrEqual(100 + size);
    }
  });

  it('names a wait after which a request is admitted', () => {
    const limit = new RateLimit(100, 0);
    limit.take(350);
    expect([limit.waitSec(0), limit.waitSec(3000)]).toEqual([3, 0]);
  });
});

describe('the limit on active series', () => {
  /** Offers the series from `from` up to `to`, and counts those admitted. */
  function offer(limit, nowMs, from, to, metric = () => 'm') {
    limit.advanceTo(nowMs);
    let admitted = 0;
    for (let id = from; id < to; id++)
      admitted += Number(limit.isCurrent(avalanche(id + 1)) || limit.admit(avalanche(id + 1), 1, metric(id)));
    return admitted;
  }

  it('keeps existing series through a flood that lasts for hours', () => {
    const limit = new ActiveSeries(3000, 0);
    expect(offer(limit, 0, 0, 3000)).toBe(3000);
    for (let minute = 1; minute < 120; minute += 3) {
      expect(offer(limit, minute * MINUTE, minute * 10_000, minute * 10_000 + 500)).toBe(0);
      expect(offer(limit, minute * MINUTE, 0, 3000)).toBe(3000);
    }
  });

  it('frees the place of a series that has been quiet for twenty minutes', () => {
    const limit = new ActiveSeries(100, 0);
    offer(limit, 0, 0, 100);
    for (let minute = 1; minute < 20; minute++) offer(limit, minute * MINUTE, 0, 60);
    expect(offer(limit, 20 * MINUTE, 1000, 1100)).toBe(40);
  });

  it('names the largest metrics among many, only while it bites', () => {
    const limit = new ActiveSeries(1500, 0);
    offer(limit, 0, 0, 1500, (id) => (id % 3 === 0 ? `small_${id}` : 'large'));
    expect(limit.status(0)).toEqual({ active: 1500, limit: 1500 });
    offer(limit, 0, 2000, 2001);
    expect(limit.status(0).top_metrics[0]).toEqual({ metric: 'large', series: 1000 });
    expect(limit.status(3 * MINUTE).top_metrics).toBeUndefined();
  });
});
