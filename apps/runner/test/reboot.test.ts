import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { Stopped } from '../src/failure.js';
import { ScratchHost, until } from './scratch-host.js';

let host: ScratchHost;
beforeEach(() => void (host = new ScratchHost()));
afterEach(() => host.remove());

const request = { action: 'reboot', intent: 'one' };

test.each([
  ['returns', 'exit 0'],
  ['is ended by the shutdown', 'kill -TERM $$'],
])('after a reboot command that %s, the task holds the host until it is killed', async (_, script) => {
  host.command('reboot', script);
  const first = host.start(request);
  await until(() => host.calls.length > 0);
  const second = host.start(request);
  await until(() => second.output.tail.includes('waiting for earlier work'));

  first.terminate();
  await expect(first.verdict).rejects.toBeInstanceOf(Stopped);
  expect(await second.verdict).toMatchObject({ ok: true });
  expect(host.calls).toEqual(['reboot']);
});

test('a host that is in another boot is not rebooted', async () => {
  host.command('reboot');
  host.boot = 'boot-2';
  expect(await host.perform(request)).toMatchObject({ ok: true });
  expect(host.calls).toEqual([]);
});

test('a request that names no boot is refused', async () => {
  host.command('reboot');
  host.boot = '';
  expect(await host.perform({ ...request, bootId: '' })).toMatchObject({ reason: 'HostUnsupported' });
  expect(host.calls).toEqual([]);
});

test('a reboot command that fails gives a verdict with its output, every time', async () => {
  host.command('reboot', 'echo inhibited by backup >&2; exit 1');
  for (const verdict of [await host.perform(request), await host.perform(request)]) {
    expect(verdict).toMatchObject({ ok: false, reason: 'TaskFailed' });
    expect(verdict.output).toContain('inhibited by backup');
  }
});

test('a host with no reboot command is unsupported', async () => {
  expect(await host.perform(request)).toMatchObject({
    reason: 'HostUnsupported',
    message: 'The host has no "reboot" command.',
  });
});
