import type { Action } from '../task.js';
import { probePath } from './probe-path.js';
import { reboot } from './reboot.js';

/** Everything the runner can do, by the `action` of a request. */
export const actions: ReadonlyMap<string, Action> = new Map<string, Action>([
  ['probe-path', probePath],
  ['reboot', reboot],
]);
