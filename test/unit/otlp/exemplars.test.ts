import { expect, it } from 'vitest';
import { convertOtlp } from '../../support/convert.ts';
import { counter, metricsRequest, point, T } from '../../support/otlp.ts';

const exemplarsOf = (...exemplars: object[]) =>
  convertOtlp(metricsRequest([counter('hits', [{ ...point(1), exemplars }])])).samples[0].exemplars;

it('leaves out an exemplar that has no value, and keeps one of 0', () => {
  const spanId = 'ab'.repeat(8);
  expect(exemplarsOf({ spanId }, { spanId, asInt: '0' })).toEqual([
    { labels: { span_id: spanId }, value: 0, timeMs: T },
  ]);
});
