import { expect, it } from 'vitest';
import { convertOtlp } from '../../support/convert.ts';
import { gauge, metricsRequest } from '../../support/otlp.ts';

// A repeated JSON key becomes a repeated protobuf field.
it.each(['resource', 'scope'])('refuses a %s in two parts rather than lose the second', (key) => {
  const text = JSON.stringify(metricsRequest([gauge('m', 1)])).replace(`"${key}":`, '$&{},$&');
  expect(() => convertOtlp(text)).toThrow(`its ${key} in two parts`);
});
