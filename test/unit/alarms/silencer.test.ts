import { expect, it } from 'vitest';
import { silencerOf } from '../../../collector/stream/alarms/silencer.ts';

const silence = (id: string, path: string) => ({ id, state: 'active', labels: { path } });
const alert = (path: string) => ({ rule: 'latency', alarm: 'slow', labels: { path } });

it('stops trying wildcards once they have read too much, and still takes exact values', () => {
  const costly = Array.from({ length: 198 }, (_, at) => silence(`costly ${at}`, `*${'a'.repeat(250)}${at}*`));
  const silences = [...costly, silence('wild', '/c*t'), silence('exact', '/cart')];
  const silencedBy = silencerOf(silences);
  expect(silencedBy(alert('/cart'))).toBe('wild');
  const long = alert('a'.repeat(16_384));
  expect(new Set(Array.from({ length: 1000 }, () => silencedBy(long)))).toEqual(new Set([undefined]));
  expect(silencedBy(alert('/cart'))).toBe('exact');
  expect(silencerOf(silences)(alert('/cart'))).toBe('wild');
});
