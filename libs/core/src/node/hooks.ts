import type { Answer, HookName } from '#model';
import type { Revision } from '../fleet/fleet.js';
import type { Policy } from '../fleet/policy.js';
import type { ChangeRun } from './change.js';
import type { Subject } from './subject.js';

/** Asks the engine to call a hook about the node. */
export interface HookCall {
  id: string;
  hook: HookName;
  target: string;
  key: string;
  commit: number;
}

export interface HookAnswer extends Answer {
  id: string;
}

export const VETOED = 'Vetoed';
const ASK_AGAIN = 5000;

/** A node that a failure left cordoned may need no more work, but returns to service only if its hook agrees. */
export const awaitsReturn = (subject: Subject, revision: Revision, { hooks }: Policy): boolean =>
  hooks.afterReturn !== undefined && subject.draft.holdsCordon(subject.key) && subject.wantedBy(revision);

/** Returns whether the hook has agreed, or there is none. An error holds the node until the deadline, and never lets it pass. */
export function consult(run: ChangeRun, hook: HookName): boolean {
  const { draft, active, policy } = run;
  const target = policy.hooks[hook]?.target;
  if (target && !active.agreed?.includes(hook)) {
    if (active.asking !== hook) {
      active.asking = hook;
      run.enter(hook === 'beforeDrain' ? 'Draining' : 'Verifying', draft.now + policy.timeouts.hook);
    }
    const id = `${hook} ${active.deadline}`;
    const answer = draft.input.answer?.id === id ? draft.input.answer : undefined;
    if (answer?.verdict === 'fail') {
      const message = `The ${hook} hook ${target} refused: ${answer.message}`;
      if (hook === 'beforeDrain') run.setAside(VETOED, message);
      else run.fail(VETOED, message);
    } else if (answer?.verdict === 'unknown' && answer.at >= active.deadline) {
      run.fail('HookFailed', `The ${hook} hook ${target} gave no answer in time: ${answer.message}`);
    } else if (
      !answer ||
      (answer.verdict === 'unknown' && draft.reached(Math.min(answer.at + ASK_AGAIN, active.deadline)))
    ) {
      draft.effects.hook = { id, hook, target, key: active.key, commit: active.commit };
    }
    if (answer?.verdict !== 'pass') return false;
    active.agreed = [...(active.agreed ?? []), hook];
  }
  delete active.asking;
  return true;
}
