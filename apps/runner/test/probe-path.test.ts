import { readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { ScratchHost } from './scratch-host.js';

const host = new ScratchHost();
host.write({ '/run/reboot-required': '', '/var/other': '' });
const links = { '/var/run': '/run', '/var/up': '../../../run', '/machine': '/etc/passwd', '/loop': '/loop' };
for (const [link, target] of Object.entries(links)) symlinkSync(target, join(host.root, link));
afterAll(() => host.remove());

const probe = (path: string) => host.perform({ action: 'probe-path', input: { path } });

test.each([
  ['/run/reboot-required', true],
  ['/var/run/reboot-required', true],
  ['/var/up/reboot-required', true],
  ['/run/absent', false],
  ['/run/reboot-required/below', false],
  ['/machine', false],
  ['/../../../etc/passwd', false],
])('%s is looked up as the host would: %s', async (path, exists) => {
  expect(await probe(path)).toEqual({ v: 1, ok: true, details: { exists } });
});

test.each(['/loop', `/${'x'.repeat(300)}`])(
  'a check that errors is a failure and no answer',
  async (path) => {
    const verdict = await probe(path);
    expect(verdict).toMatchObject({ ok: false, reason: 'TaskFailed' });
    expect(verdict.details).toBeUndefined();
  },
);

test('a probe leaves nothing on the host', async () => {
  await probe('/run');
  expect(readdirSync(join(host.root, 'var')).sort()).toEqual(['other', 'run', 'up']);
});
