import type { Action } from '../task.js';
import { bootcApply, bootcDiscard, bootcProbe, bootcStage, bootcStatus } from './bootc.js';
import { packageCheck } from './package-check.js';
import { packageInterrupt } from './package-interrupt.js';
import { packageProbe } from './package-probe.js';
import { packageRun } from './package-run.js';
import { probePath } from './probe-path.js';
import { reboot, rebootProbe } from './reboot.js';
import { flush, scriptCheck, scriptProbe, scriptRun } from './script.js';

/** Everything the runner can do, by the `action` of a request. */
export const actions: ReadonlyMap<string, Action> = new Map<string, Action>([
  ['bootc-apply', bootcApply],
  ['bootc-discard', bootcDiscard],
  ['bootc-probe', bootcProbe],
  ['bootc-stage', bootcStage],
  ['bootc-status', bootcStatus],
  ['flush', flush],
  ['package-check', packageCheck],
  ['package-interrupt', packageInterrupt],
  ['package-probe', packageProbe],
  ['package-run', packageRun],
  ['probe-path', probePath],
  ['reboot', reboot],
  ['reboot-probe', rebootProbe],
  ['script-check', scriptCheck],
  ['script-probe', scriptProbe],
  ['script-run', scriptRun],
]);
