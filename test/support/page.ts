import { expect, onTestFinished } from 'vitest';
import { tokenOf } from './collector.ts';
import { eventually } from './eventually.ts';

/** Opens `path` and signs in. No page may log an error, reach another origin, or put the token in an address. */
export async function openPage(
  browser,
  collector,
  path: string,
  { dataid = 1001, tolerated = /401/, ...options } = {},
) {
  const page = await browser.newPage(options);
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => tolerated.test(message.text()) || faults.push(message.text()));
  page.on('request', (request) => {
    if (!request.url().startsWith(collector.url) || request.url().includes('token')) faults.push(request.url());
  });
  onTestFinished(async () => {
    expect(page.url()).not.toContain('token');
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(collector.url + path);
  await page.getByLabel('Token').fill(` ${tokenOf(dataid)} `);
  await page.keyboard.press('Enter');
  return page;
}

export const textsAre = (locator, want) =>
  eventually(async () => expect(await locator.allTextContents()).toEqual(want));
