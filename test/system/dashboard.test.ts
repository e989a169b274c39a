import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { type Browser, chromium, type Page } from 'playwright-core';
import which from 'which';
import type { IssuedToken } from '#model';
import { type Drover, eventually, nodePatch, reboot, useStack } from '../support/index.js';

const HOSTILE = '<img src=x onerror=alert(1)><script>alert(2)</script>';

const stack = useStack({ clusters: ['eu'] });
let browser: Browser;
beforeAll(async () => {
  browser = await chromium.launch({
    executablePath: await which('chromium'),
    args: ['--disable-gpu', '--disable-quic'],
  });
});
afterAll(() => browser.close());

const shows = (page: Page, text: string) => page.getByText(text).first().waitFor();

/** Opens the dashboard. `faults` gathers what must never happen: an error, a script's dialog, a request to another host. */
async function open({ url }: Drover, address = '') {
  const page = await browser.newPage();
  page.setDefaultTimeout(60_000);
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('dialog', (dialog) => faults.push(dialog.message()));
  page.on('console', (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on('request', (request) => request.url().startsWith(url) || faults.push(request.url()));
  const response = await page.goto(`${url}/${address}`);
  expect(response?.headers()['content-security-policy']).toContain("default-src 'none'");
  return { page, faults };
}

async function signIn(page: Page, token: string): Promise<void> {
  await page.getByLabel('Token').fill(token);
  await page.keyboard.press('Enter');
}

async function act(page: Page, verb: string, answer = verb): Promise<void> {
  await page.getByRole('button', { name: verb }).first().click();
  await page.getByRole('dialog').getByRole('button', { name: answer }).click();
}

test('someone signs in, sees a rollout halt live, opens the degraded node and resumes', async () => {
  const { eu } = stack.clusters;
  const hosts = await eu.nodes.addMany(3, { behaviour: { holdTask: true } });
  const drover = await stack.serve({ DROVER_TRACE_URL: 'https://traces.example/{traceId}' });
  const { page, faults } = await open(drover);
  await signIn(page, 'wrong');
  await shows(page, 'This token is not valid');
  await signIn(page, stack.token);
  await shows(page, 'No clusters yet');

  await drover.addCluster(eu, { maxUnavailable: 2 });
  await drover.apply(reboot('kernel'));
  await page.getByRole('link', { name: 'Reboot/kernel' }).click();
  await shows(page, 'Wave all is at work in eu');
  const { name } = await eventually(
    async () => (await drover.nodes({ phase: 'Rebooting' }))[0] ?? Promise.reject(new Error('None yet.')),
  );
  for (const host of hosts)
    host.behave({ holdTask: undefined, failTask: host.name === name ? HOSTILE : undefined });
  await shows(page, 'Cluster eu halted');

  await page.getByRole('link', { name: `eu/${name}` }).click();
  expect(await page.locator('pre').textContent()).toContain(HOSTILE);
  expect(await page.locator('main img, main script').count()).toBe(0);
  const traceId = (await drover.explain('eu', name)).journal.at(-1)?.traceId ?? 'none';
  expect(await page.getByRole('link', { name: 'Trace' }).getAttribute('href')).toBe(
    `https://traces.example/${traceId}`,
  );

  await page.getByRole('link', { name: 'Alerts' }).click();
  await page.getByRole('link', { name: 'RolloutHalted' }).click();
  await act(page, 'Resume', 'Cancel');
  expect((await drover.rollout('Reboot/kernel')).phase).toBe('Halted');
  await act(page, 'Resume');
  await shows(page, '2 of 3 nodes done, 1 degraded');

  await page.getByRole('link', { name: 'Fleet' }).click();
  await shows(page, '2 done');
  await page.getByRole('application').focus();
  await page.keyboard.press('ArrowRight');
  await shows(page, 'node-2');
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { name: 'eu / node-2' }).waitFor();
  expect(faults).toEqual([]);
});

test('a viewer reads diffs as text, gets no verbs, and is told when the server or the token is gone', async () => {
  const drover = await stack.serve();
  const { token } = await drover.call<IssuedToken>('POST', '/v1/tokens', { name: 'reader', role: 'viewer' });
  await drover.apply(nodePatch('note', { annotations: { note: 'plain' } }));
  await drover.call(
    'POST',
    `/v1/commits?message=${encodeURIComponent(HOSTILE)}`,
    nodePatch('note', { annotations: { note: HOSTILE } }),
  );
  const { page, faults } = await open(drover, '#/commits');
  await signIn(page, token);
  expect(await page.locator('del').textContent()).toBe('-     note: plain');
  expect(await page.locator('ins').textContent()).toBe(`+     note: ${HOSTILE}`);
  expect(await page.locator('summary').first().textContent()).toContain(HOSTILE);

  await page.goto(`${drover.url}/#/clusters/${HOSTILE.replaceAll('/', '')}`);
  await shows(page, 'There is no cluster');
  expect(await page.locator('main img, main script').count()).toBe(0);
  await page.goto(`${drover.url}/#/rollouts/NodePatch/note`);
  await shows(page, 'Waves');
  expect(await page.locator('main button').count()).toBe(0);

  await drover.kill();
  await shows(page, 'Reconnecting');
  await drover.start();
  await shows(page, '● Live');
  await drover.call('DELETE', '/v1/tokens/reader');
  await page.getByRole('button', { name: 'Sign in' }).waitFor();
  expect(faults).toEqual([]);
});
