import { accessSync, constants } from 'node:fs';
import { dirname } from 'node:path';
import type { PackageProbeInput } from '#model';
import { TaskFailure } from '../failure.js';
import { exists, type Host, locate, requireCommand } from '../host.js';
import { loadStages, LOG_ROOT, STATE_ROOT } from '../packages/package.js';
import { STATE_FOLDER } from '../receipts.js';
import type { Action } from '../task.js';

const COMMANDS = { reboot: ['reboot'], service: ['systemctl'], restartAllServices: ['service'], noop: [] };

function requireWritable(host: Host, folder: string): void {
  let nearest = folder;
  while (!exists(host, nearest)) nearest = dirname(nearest);
  try {
    accessSync(locate(host, nearest), constants.W_OK);
  } catch (error) {
    const { code = 'refused' } = error as NodeJS.ErrnoException;
    throw new TaskFailure(`The host's ${folder} cannot be written (${code}).`, 'HostUnsupported');
  }
}

export const packageProbe: Action<PackageProbeInput> = {
  changesHost: false,
  async run(task, input) {
    const { host } = task;
    loadStages(task, input);
    for (const command of input.interrupts.flatMap((type) => COMMANDS[type])) requireCommand(host, command);
    for (const folder of [STATE_FOLDER, STATE_ROOT, LOG_ROOT]) requireWritable(host, folder);
    if (!(await task.attempt({ argv: ['/bin/sh', '-c', ':'] })).ok)
      throw new TaskFailure('The runner could not start /bin/sh on the host.', 'HostUnsupported');
  },
};
