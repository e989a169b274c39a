/** What goes wrong between Drover and the rest of the world. A scenario may override any part at any time. */
export interface Weather {
  /** How long one request takes, each way. */
  latency(): number;
  /** How long a watch event, or news of the control state, takes to arrive. */
  lag(): number;
  /** Whether a write's reply is lost, although the write landed. */
  losesReply(): boolean;
  /** Whether a job is handed to a second worker as well. */
  duplicatesJob(): boolean;
}

export const calm = (): Weather => ({
  latency: () => 0,
  lag: () => 0,
  losesReply: () => false,
  duplicatesJob: () => false,
});
