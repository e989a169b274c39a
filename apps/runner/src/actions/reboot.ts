import { rebootOnce } from '../reboot-guard.js';
import type { Action } from '../task.js';

export const reboot: Action = {
  changesHost: true,
  run: (task) => rebootOnce(task, ['reboot']),
};
