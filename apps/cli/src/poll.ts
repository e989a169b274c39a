import { setTimeout as sleep } from 'node:timers/promises';
import { DroverError, millis, type RolloutStatus } from '#model';
import { type Client, route } from './client.js';

export interface Followed {
  kind: string;
  name: string;
  /** Without it, whichever commit is current. */
  commit?: number;
}

const POLL = 250;
/** A single rollout is asked after more often at first, since it may end within seconds. Many would meet the rate limit. */
const QUICK = { poll: 100, within: 10_000 };
/** A server that is restarting or being replaced is waited for this long. */
const PATIENCE = 60_000;
/** How far past the timeout an answer is waited for. */
const LAST_ANSWER = 5000;

/** The rollouts' status, again and again until the timeout, if there is one. */
export async function* pollStatus(
  client: Client,
  rollouts: Followed[],
  timeout?: string,
): AsyncGenerator<RolloutStatus[]> {
  const deadline = timeout === undefined ? Infinity : Date.now() + millis(timeout);
  const statusOf = ({ kind, name, commit }: Followed) =>
    client.send<RolloutStatus>('GET', route('rollouts', kind, name), {
      query: { commit },
      timeout: Math.max(deadline - Date.now(), LAST_ANSWER),
    });
  const quickUntil = rollouts.length === 1 ? Date.now() + QUICK.within : 0;
  for (let answeredAt = Date.now(); ;) {
    const statuses = await Promise.all(rollouts.map(statusOf)).catch((error: unknown) => {
      const isAway = error instanceof DroverError && error.code === 'unavailable';
      if (!isAway || Date.now() - answeredAt > PATIENCE) throw error;
      return undefined;
    });
    if (statuses) {
      answeredAt = Date.now();
      yield statuses;
    }
    if (Date.now() >= deadline) return;
    await sleep(Date.now() < quickUntil ? QUICK.poll : POLL);
  }
}
