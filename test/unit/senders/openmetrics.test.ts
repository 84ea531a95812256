import { expect, it } from 'vitest';
import { scanText } from '../../support/scanned.ts';

it('keeps a backslash that begins no escape, which only OpenMetrics allows', () => {
  const text = String.raw`files{dir="C:\temp\\x\"\n"} 1`;
  expect(scanText(text, { isOpenMetrics: true }).samples[0].labels.dir).toBe('C:\\temp\\x"\n');
  expect(() => scanText(text)).toThrow('write a backslash as');
  expect(() => scanText('files{dir="C:\\\n"} 1', { isOpenMetrics: true })).toThrow('no closing quote');
});
