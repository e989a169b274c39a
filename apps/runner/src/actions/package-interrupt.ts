import type { PackageInterruptInput } from '#model';
import { TaskFailure } from '../failure.js';
import { requireCommand } from '../host.js';
import type { Action, Task } from '../task.js';

/** Restarting a container runtime can kill the task that asked for it. The next attempt must not ask again. */
async function restart(task: Task, service: string): Promise<void> {
  const { receipts, output, stop } = task;
  const issued = `restart-issued.${service}`;
  const result = `restart.${service}`;
  const argv = ['systemctl', 'restart', service];
  stop.throwIfAborted();
  if (receipts.read(issued) && !receipts.read(result)) {
    output.say(`an earlier attempt ended while restarting ${service}`);
    if ((await task.attempt({ argv: ['systemctl', 'is-active', service] })).ok) return;
  }
  output.say(`restarting ${service}`);
  receipts.write(issued);
  await task.run({ argv, once: result });
}

export const packageInterrupt: Action<PackageInterruptInput> = {
  changesHost: true,
  async run(task, interrupt) {
    if (interrupt.type === 'service') {
      const option = interrupt.services.find((name) => name.startsWith('-'));
      if (option) throw new TaskFailure(`"${option}" is not the name of a service.`);
      requireCommand(task.host, 'systemctl');
      await task.run({ argv: ['systemctl', 'daemon-reload'], once: 'daemon-reload' });
      for (const service of interrupt.services) await restart(task, service);
    } else if (interrupt.type === 'restartAllServices') {
      // Despite its name, this is all that existing packages get from it: the sysctl settings are loaded again.
      requireCommand(task.host, 'service');
      await task.run({ argv: ['service', 'procps', 'force-reload'], once: 'force-reload' });
    }
  },
};
