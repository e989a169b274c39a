import { setTimeout as sleep } from 'node:timers/promises';

/**
 * Runs `check` until it neither throws nor returns false, and returns its result. After `limit` milliseconds its last
 * failure is thrown. The limit is generous because tests share the machine, and costs nothing when they pass.
 */
export async function eventually<Result>(
  check: () => Result | Promise<Result>,
  limit = 60_000,
): Promise<Result> {
  const never = new Error(`Still false after ${limit / 1000}s: ${check.toString()}`);
  const deadline = Date.now() + limit;
  for (let pause = 25; ; pause = Math.min(pause * 1.5, 250)) {
    try {
      const result = await check();
      if (result === false) throw never;
      return result;
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await sleep(pause);
  }
}

/** Runs `check` again and again for `time` milliseconds, to show that something does not happen. */
export async function consistently(check: () => unknown, time = 1500): Promise<void> {
  const deadline = Date.now() + time;
  for (;;) {
    if ((await check()) === false) throw new Error(`No longer true: ${check.toString()}`);
    if (Date.now() > deadline) return;
    await sleep(100);
  }
}
