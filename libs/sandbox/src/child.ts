import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DroverError, messageOf } from '#model';

/**
 * The shell leaves a guard reading our end of a pipe, then becomes the program. However this process ends, the kernel
 * closes the pipe, and the guard kills the process group that it shares with the program.
 */
const GUARD = 'exec 3<&0; (read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-';
const KEPT_OUTPUT = 256 * 1024;

interface ChildOptions {
  env?: NodeJS.ProcessEnv;
  cwd?: string;
}

/** A program that cannot outlive this process, even one that is killed with SIGKILL. */
export class Child {
  /** Its exit code, or null if a signal ended it. */
  readonly exited: Promise<number | null>;
  private readonly process: ChildProcessWithoutNullStreams;
  private readonly name: string;
  private written = '';
  private ended = false;

  constructor(program: string, args: readonly string[], options: ChildOptions = {}) {
    this.name = basename(program);
    // In a group of its own, Ctrl-C reaches only its parent, which can then stop things in order.
    this.process = spawn('/bin/sh', ['-c', GUARD, 'sh', program, ...args], { ...options, detached: true });
    const keep = (text: string) => (this.written = (this.written + text).slice(-KEPT_OUTPUT));
    for (const stream of [this.process.stdout, this.process.stderr])
      stream.setEncoding('utf8').on('data', keep);
    this.process.on('error', (error) => keep(error.message));
    this.exited = new Promise((resolve) => {
      this.process.once('close', (code) => {
        this.ended = true;
        resolve(code);
      });
    });
  }

  get pid(): number | undefined {
    return this.process.pid;
  }

  get running(): boolean {
    return !this.ended;
  }

  /** The end of what it has written to either stream. */
  get output(): string {
    return this.written;
  }

  /** An error that says `what` happened to the program, with its last lines. */
  failure(what: string): DroverError {
    const lines = this.written.split('\n').filter(Boolean).slice(-5);
    return new DroverError('unavailable', [`${this.name} ${what}`, ...lines].join('\n  '));
  }

  /** Waits until `check` returns true; a throw counts as not yet. If that does not come, the program is ended. */
  async until(check: () => boolean | Promise<boolean>, limit = 120_000): Promise<void> {
    const deadline = Date.now() + limit;
    let problem = '';
    while (this.running && Date.now() < deadline) {
      try {
        if (await check()) return;
      } catch (error) {
        problem = ` (${messageOf(error)})`;
      }
      await sleep(50);
    }
    const what = this.running ? `was not ready within ${limit / 1000}s${problem}.` : 'ended as it started.';
    await this.kill();
    throw this.failure(what);
  }

  signal(signal: NodeJS.Signals): void {
    this.process.kill(signal);
  }

  async kill(): Promise<void> {
    this.signal('SIGKILL');
    await this.exited;
  }

  /** Asks it to end, and kills it after `grace` milliseconds. */
  async stop(grace = 10_000): Promise<number | null> {
    const timer = setTimeout(() => this.signal('SIGKILL'), grace);
    this.signal('SIGTERM');
    const code = await this.exited;
    clearTimeout(timer);
    return code;
  }
}
