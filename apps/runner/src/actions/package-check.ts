import type { PackageRunInput } from '#model';
import { ScriptFailure } from '../failure.js';
import { unpack } from '../packages/copy.js';
import { loadStages } from '../packages/package.js';
import { Stage } from '../packages/stage.js';
import type { Action } from '../task.js';

/** It writes only to the package's own folder and logs. */
export const packageCheck: Action<PackageRunInput> = {
  changesHost: false,
  async run(task, input) {
    const stages = loadStages(task, input);
    for (const subject of new Set(stages.map((run) => run.package))) unpack(task.host, subject);
    const failures: string[] = [];
    for (const run of stages) failures.push(...(await new Stage(task, run, 'verify').checkOnly()));
    if (failures.length > 0) throw new ScriptFailure(`${failures.join('; ')}.`, 1);
  },
};
