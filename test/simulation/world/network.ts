/** What goes wrong between Drover and the rest of the world. A scenario may override any part at any time. */
export interface Network {
  /** How long one request takes, each way. */
  latency(): number;
  /** How long a write takes to reach the store. */
  storeLatency(): number;
  /** How long a new owner takes to read its cluster's records from the store. */
  loadLatency(): number;
  /** How long a watch event, or news of the control state, takes to arrive. */
  lag(): number;
  /** Whether a write's reply is lost, although the write landed. */
  losesReply(): boolean;
  /** Whether a job is handed to a second worker as well. */
  duplicatesJob(): boolean;
}

export const reliable = (): Network => ({
  latency: () => 0,
  storeLatency: () => 0,
  loadLatency: () => 0,
  lag: () => 0,
  losesReply: () => false,
  duplicatesJob: () => false,
});

/** Mostly quick, and now and then seconds late. The same seed gives the same delays and losses. */
export function flaky(seed: number): Network {
  let state = seed;
  const random = () => (state = (state * 48_271) % 0x7fffffff) / 0x7fffffff;
  return {
    ...reliable(),
    latency: () => random() ** 6 * 1500,
    storeLatency: () => random() ** 12 * 500,
    lag: () => random() ** 6 * 10_000,
    losesReply: () => random() < 0.05,
    duplicatesJob: () => random() < 0.1,
  };
}
