import { expect, it } from 'vitest';
import { silencerOf } from '../../../collector/stream/alarms/silencer.ts';

const silence = (id: string, labels) => ({ id, state: 'active', labels });
const alert = (path: string) => ({ rule: 'latency', alarm: 'slow', labels: { path } });

it('matches a wildcard however many alerts came before', () => {
  const costly = Array.from({ length: 7 }, (_, at) => silence(`costly ${at}`, { path: `*${'a'.repeat(250)}${at}*` }));
  const silencedBy = silencerOf([...costly, silence('wild', { path: '/c*t' })], 1001);
  const long = alert('a'.repeat(512));
  expect(new Set(Array.from({ length: 4000 }, () => silencedBy(long)))).toEqual(new Set([undefined]));
  expect(silencedBy(alert('/cart'))).toBe('wild');
});

it('matches the labels that a notification adds', () => {
  const copied = silence('copied', { alertname: 'slow', rule: 'lat*', dataid: '1001' });
  expect(silencerOf([copied], 1001)(alert('/cart'))).toBe('copied');
});
