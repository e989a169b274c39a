import { closeSync } from 'node:fs';
import * as z from 'zod/mini';
import type { TaskRequest, TaskVerdict } from '#model';
import { FinalFailure, ScriptFailure, Stopped, TaskFailure } from './failure.js';
import { lockHost } from './lock.js';
import { type Action, type Surroundings, Task } from './task.js';

const FINISHED = 'finished';

const Word = z.string().check(z.minLength(1));
const Request = z.object({
  v: z.literal(1),
  intent: Word,
  bootId: z.string(),
  timeout: z.optional(z.number()),
  action: Word,
  input: z.optional(z.unknown()),
});

function parseRequest(text: string): TaskRequest {
  try {
    const { input, ...request } = Request.parse(JSON.parse(text));
    return { ...request, input };
  } catch {
    throw new TaskFailure('DROVER_TASK is not a request of version 1.');
  }
}

async function act(request: TaskRequest, action: Action, surroundings: Surroundings): Promise<unknown> {
  // The service that wrote the input also shipped this runner, so the two agree on its type.
  const input = request.input as never;
  if (!action.changesHost) return action.run(new Task(request, surroundings), input);

  const lock = await lockHost(surroundings.host, surroundings.output, surroundings.stop);
  try {
    const task = new Task(request, surroundings, lock);
    task.receipts.prune(Date.now());
    const finished = task.receipts.read(FINISHED);
    if (finished) task.output.say('an earlier attempt finished this task');
    const details: unknown = finished ? finished.details : await action.run(task, input);
    // The verdict is stored off the host, where no power cut can take it back.
    await task.flush();
    // This receipt is for one boot, as a staged OS image is. After a boot, each action finds out what is left to do.
    task.receipts.write(FINISHED, { details });
    return details;
  } finally {
    closeSync(lock);
  }
}

/** Carries out the request in `DROVER_TASK`. It throws only `Stopped`; every other end is a verdict. */
export async function perform(
  actions: ReadonlyMap<string, Action>,
  surroundings: Surroundings,
): Promise<TaskVerdict> {
  const { env, output, stop } = surroundings;
  try {
    const request = parseRequest(env.DROVER_TASK ?? '');
    const action = actions.get(request.action);
    if (!action) throw new TaskFailure(`This runner has no action "${request.action}".`);
    const details = await act(request, action, surroundings);
    return { v: 1, ok: true, details, ...output.forVerdict };
  } catch (error) {
    // What fails while the pod is being stopped may have failed for that reason alone.
    stop.throwIfAborted();
    if (error instanceof Stopped) throw error;
    const { message } = error as Error;
    const exitCode = error instanceof ScriptFailure ? error.exitCode : undefined;
    // A script's output stays exactly what it printed.
    if (exitCode === undefined) output.say(message);
    const reason = error instanceof TaskFailure ? error.reason : 'TaskFailed';
    const retryable = error instanceof FinalFailure ? false : undefined;
    return { v: 1, ok: false, reason, message, retryable, exitCode, ...output.forVerdict };
  }
}
