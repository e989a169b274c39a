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
  for (let answeredAt = Date.now(); ; await sleep(POLL)) {
    const statuses = await Promise.all(rollouts.map(statusOf)).catch((error: unknown) => {
      const isAway = error instanceof DroverError && error.code === 'unavailable';
      if (!isAway || Date.now() - answeredAt > PATIENCE) throw error;
    });
    if (statuses) {
      answeredAt = Date.now();
      yield statuses;
    }
    if (Date.now() >= deadline) return;
  }
}
