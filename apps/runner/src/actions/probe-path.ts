import type { PathProbeInput } from '#model';
import { exists } from '../host.js';
import type { Action } from '../task.js';

export const probePath: Action<PathProbeInput> = {
  changesHost: false,
  run: ({ host }, { path }) => ({ exists: exists(host, path) }),
};
