import { afterAll, beforeAll, expect, it } from 'vitest';
import { launchBrowser } from '../support/browser.ts';
import { eventually } from '../support/eventually.ts';
import { openPage, textsAre } from '../support/page.ts';
import { MARKUP, startShop, TRACE_ID } from '../support/shop.ts';

let browser;
let shop;

beforeAll(async () => void ([browser, shop] = await Promise.all([launchBrowser(), startShop()])));
afterAll(() => browser?.close());

const open = (query: string, options = {}) => openPage(browser, shop.collector, `/?${query}`, options);
const cells = (page) => page.locator('.figures td');

/** Waits until the chart has many pixels of the first line's colour, as the page's scheme has it. */
const isDrawn = (page) =>
  eventually(async () => {
    const pixels = await page.evaluate(`(() => {
      const canvas = document.querySelector('canvas');
      const colour = getComputedStyle(document.querySelector('.series-0'), '::before').backgroundColor.match(/\\d+/g);
      // From a copy, since Chromium logs a warning when one canvas is read twice.
      const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d');
      copy.drawImage(canvas, 0, 0);
      const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
      return data.filter((_, at) => at % 4 === 0 && colour.every((part, index) => data[at + index] === Number(part))).length;
    })()`);
    expect(pixels).toBeGreaterThan(100);
  });

it('charts a rule in either scheme, and keeps its value and filter in the address', async () => {
  const page = await open('view=rollups&rule=latency');
  await isDrawn(page);
  await page.emulateMedia({ colorScheme: 'dark' });
  await isDrawn(page);
  await page.getByLabel('Value', { exact: true }).selectOption('max');
  await page.getByRole('link', { name: /mail/ }).click();
  await page.reload();
  await textsAre(page.locator('.panel h2'), ['max (ms)']);
  await textsAre(cells(page), ['service_name=mail', '40', '40', '236']);
  await page.getByRole('button', { name: /Remove the filter/ }).click();
  await page.getByLabel('Filter by label').fill('service_name = nobody');
  await page.keyboard.press('Enter');
  await page.getByText('Nothing in this range').waitFor();
});

it.each([1280, 360])('works by keyboard alone, %i pixels wide', async (width) => {
  const page = await open('view=rollups', { viewport: { width, height: 740 } });
  await page.locator('.result:focus').waitFor();
  await page.keyboard.press('Enter');
  await page.locator('canvas').waitFor();
  while ((await page.locator('.chart:focus').count()) === 0) await page.keyboard.press('Tab');
  for (const key of ['End', ...Array(20).fill('ArrowLeft')]) await page.keyboard.press(key);
  // Mail's duration rises by 4 ms with each minute back.
  const mail = async () => Number(await cells(page).nth(5).textContent());
  await eventually(async () => expect(await mail()).toSatisfy((ms) => ms >= 100 && ms <= 116));
  await page.keyboard.press('Escape');
  await textsAre(page.locator('.result:focus code'), ['latency']);
  for (const key of ['ArrowDown', 'Enter']) await page.keyboard.press(key);
  await textsAre(page.locator('.records b'), ['700', '30']);
  await page.locator('summary').first().press('Enter');
  await page.getByText(TRACE_ID).first().waitFor();
});

it("shows a log's markup as text, and every view within a phone's width", async () => {
  const page = await open('view=rollups&rule=errors', { viewport: { width: 320, height: 640 } });
  const widthIsKept = async () => expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(320);
  await page.locator('summary').first().click();
  await textsAre(page.locator('details[open] dd').first(), [MARKUP]);
  await widthIsKept();
  expect(await page.title()).toBe('errors · metricmeta');

  await page.getByRole('link', { name: 'Alarms' }).click();
  await page.getByText('cart took 900 ms').waitFor();
  await widthIsKept();
  await page.getByLabel('Conditions').getByRole('link', { name: 'latency' }).click();
  await textsAre(page.locator('.panel h2'), ['max (ms)']);
  await widthIsKept();
});

it('shows a team with no rule how to write one, even with the catalog off', async () => {
  const page = await open('view=rollups', { dataid: 1002 });
  await page.getByText(/dataID: 1002/).waitFor();
  await page.close();
  await shop.collector.reconfigure({ ...shop.config, catalog: { enabled: false } });
  await (await open('view=alarms', { tolerated: /401|503/ })).getByText('1 firing').waitFor();
});
