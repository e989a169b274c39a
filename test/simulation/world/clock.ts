/** Work that waits now and then. Each `yield` gives the milliseconds to wait. */
export type Routine<Result = void> = Generator<number, Result, void>;

export interface Timer {
  readonly time: number;
  /** Cleared to cancel the timer. */
  action?: () => void;
}

export const EPOCH = Date.parse('2030-01-01T00:00:00Z');

/** No scenario comes near this, so a world that reaches it is going round in circles. */
const EVENT_LIMIT = 20_000;

/** Virtual time. Timers fire in order of time, and then in the order in which they were set. */
export class Clock {
  now = EPOCH;
  /** Latest first, so that the next one is popped. */
  private readonly timers: Timer[] = [];

  after(delay: number, action: () => void): Timer {
    const timer = { time: this.now + Math.max(0, Math.ceil(delay)), action };
    this.timers.splice(this.timers.findLastIndex(({ time }) => time > timer.time) + 1, 0, timer);
    return timer;
  }

  /** Runs a routine for as long as `alive` says so. */
  spawn(routine: Routine, alive: () => boolean = () => true): void {
    const step = () => {
      const next = alive() ? routine.next() : undefined;
      if (next && !next.done) this.after(next.value, step);
    };
    this.after(0, step);
  }

  get idle(): boolean {
    return !this.timers.some(({ action }) => action);
  }

  /** Fires timers up to `limit`, or until `reached`. Returns whether that was reached. */
  advance(limit: number, reached: () => boolean = () => false): boolean {
    for (let fired = 0; !reached(); fired++) {
      const timer = this.timers.at(-1);
      if (!timer || timer.time > limit) return false;
      if (fired > EVENT_LIMIT) throw new Error(`The world does not come to rest: ${fired} events in a row.`);
      this.timers.pop();
      if (!timer.action) continue;
      this.now = timer.time;
      timer.action();
    }
    return true;
  }
}
