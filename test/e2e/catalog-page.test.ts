import { execFileSync } from 'node:child_process';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { launchBrowser } from '../support/browser.ts';
import { Collector, tenant, tokenOf } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { counter, gauge, pushMetrics } from '../support/otlp.ts';
import { openPage, textsAre } from '../support/page.ts';

const MARKUP = `<img src=x onerror="document.title='ran'"><script>document.title='ran'</script> ${'long'.repeat(100)}`;
const ENTRY = '/?metric=queue_wait&scope=cart-app';
let browser;
let collector;

beforeAll(async () => {
  const metric_metadata = { flush_interval: '300ms', debounce_interval: '100ms', export_timeout: '250ms' };
  [browser, collector] = await Promise.all([
    launchBrowser(),
    Collector.start({ tenants: [tenant(1001), tenant(1002)], metric_metadata }),
  ]);
  const wait = (unit, description) => gauge('queue.wait', 2, { unit, description });
  const versionsAre = (count) =>
    eventually(async () => {
      const { versions } = await (await collector.fetch('/api/v1/catalog/history?metric=queue_wait')).json();
      expect(versions).toHaveLength(count);
    });
  const bulk = Array.from({ length: 150 }, (_, at) => gauge(`zone_${at}`, 1));
  await pushMetrics(collector, [...bulk, gauge('odd', 1, { description: MARKUP })], { service: 'bulk' });
  await pushMetrics(collector, [wait('ms', 'Spool delay')], { service: 'mail' });
  await pushMetrics(collector, [wait('min', 'Time in queue'), counter('sold', 1, { description: '售出数量' })]);
  await versionsAre(2);
  await pushMetrics(collector, [wait('s', 'Time in queue')]);
  await versionsAre(3);
});
afterAll(() => browser?.close());

const open = (path: string, options = {}) => openPage(browser, collector, path, options);
const resultsAre = (page, want) => textsAre(page.locator('.result code'), want);

it('searches as you type, filters, and keeps it all in the address', async () => {
  const page = await open('/');
  await page.getByRole('searchbox').pressSequentially('售');
  await resultsAre(page, ['sold']);
  await page.getByRole('searchbox').fill('QUEUE');
  await page.getByLabel('service').selectOption('mail');
  await textsAre(page.locator('.result .gist'), ['Spool delay']);
  await page.getByLabel('type', { exact: true }).selectOption('counter');
  await page.getByText('No entry matches.').waitFor();
  await page.goBack();
  await page.reload();
  await textsAre(page.locator('.result .gist'), ['Spool delay']);
});

it('shows more on request', async () => {
  const page = await open('/?q=zone');
  await page.getByRole('button', { name: 'Show more' }).click();
  await textsAre(page.getByRole('status'), ['150 entries']);
});

it('opens a shared link at the entry, with its history, PromQL and conflict', async () => {
  const page = await open(ENTRY);
  await textsAre(page.locator('.history p'), ['unit min → s', 'First seen']);
  await textsAre(page.locator('.snippet pre'), ['queue_wait{dataid="1001", service_name="cart", scope_name="app"}']);
  await page.getByText('may lag by 2 hours').waitFor();

  await page.getByRole('link', { name: 'Conflicts 1' }).click();
  await page.getByRole('heading', { name: 'queue_wait differs in unit' }).waitFor();
  await textsAre(page.locator('.side mark'), ['s', 'ms']);
  const [left, right] = await Promise.all((await page.locator('.side').all()).map((side) => side.boundingBox()));
  expect(right.y).toBe(left.y);
});

it.each([1280, 360])('works by keyboard alone, %i pixels wide', async (width) => {
  const page = await open('/', { viewport: { width, height: 740 } });
  await page.locator('input[type=search]:focus').waitFor();
  await page.keyboard.type('queue');
  await resultsAre(page, ['queue_wait', 'queue_wait']);
  for (const key of ['ArrowDown', 'ArrowDown', 'Enter']) await page.keyboard.press(key);
  await textsAre(page.locator('.description'), ['Spool delay']);
  await page.keyboard.press('Escape');
  await textsAre(page.locator('.result:focus .gist'), ['Spool delay']);
  await page.keyboard.press('/');
  await page.locator('input[type=search]:focus').waitFor();
});

it("shows markup as text, under a policy that would stop it anyway, within a phone's width", async () => {
  const page = await open('/?q=odd', { viewport: { width: 320, height: 640 } });
  const widthIsKept = async () => expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(320);
  await textsAre(page.locator('.result .gist'), [MARKUP]);
  await widthIsKept();
  await page.locator('.result').click();
  await textsAre(page.locator('.description'), [MARKUP]);
  await widthIsKept();
  expect(await page.title()).toBe('odd · metricmeta');
  const policy = (await fetch(collector.url)).headers.get('content-security-policy');
  expect(policy).toMatch(/default-src 'none'; script-src 'self';/);
});

it("follows the system's light or dark scheme", async () => {
  const page = await open('/');
  const redOfBackground = async (colorScheme) => {
    await page.emulateMedia({ colorScheme });
    return Number(/\d+/.exec(await page.evaluate('getComputedStyle(document.body).backgroundColor')));
  };
  expect(await redOfBackground('light')).toBeGreaterThan(200);
  expect(await redOfBackground('dark')).toBeLessThan(50);
});

it('refuses a wrong token, and forgets a tenant at sign-out', async () => {
  const page = await open(ENTRY, { dataid: 7 });
  await page.getByText('does not know that token').waitFor();
  await page.getByLabel('Token').fill(tokenOf(1001));
  await page.keyboard.press('Enter');
  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByLabel('Token').waitFor();
  expect(await page.locator('main').textContent()).not.toContain('Time in queue');
  expect(await page.evaluate('sessionStorage.length')).toBe(0);
});

it('starts with a command that sends a first metric, which then appears', async () => {
  const page = await open('/', { dataid: 1002 });
  const command = await page.locator('.snippet pre').first().textContent();
  execFileSync('sh', ['-c', command], { env: { PATH: process.env.PATH, TOKEN: tokenOf(1002) }, stdio: 'pipe' });
  await resultsAre(page, ['open_carts']);
});
