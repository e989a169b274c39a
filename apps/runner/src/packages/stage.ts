import { join } from 'node:path';
import type { PackageMode } from '#model';
import { TaskFailure } from '../failure.js';
import type { Task } from '../task.js';
import type { Step } from './config.js';
import { copyRootDir } from './copy.js';
import { interpreterOf } from '../inline-script.js';
import { type StageRun, variableOf } from './package.js';
import { Records } from './records.js';
import { WORK_DIR_ADVICE } from './work-dir.js';

/** The exit code of a shell, and of nsenter, for a file that is there and cannot be executed. */
const CANNOT_EXECUTE = 126;

/** One stage of one package: its steps, then its checks. */
export class Stage {
  readonly #records: Records;
  /** The receipts of the steps that this attempt has come to. */
  readonly #reached: string[] = [];
  #advice = '';

  constructor(
    private readonly task: Task,
    private readonly run: StageRun,
    /** Tells this stage's receipts from those of the task's other stages. */
    private readonly key: string,
  ) {
    this.#records = new Records(task.host, run.package);
  }

  async perform(): Promise<void> {
    const { stage, package: subject } = this.run;
    if (this.task.receipts.read(this.key))
      this.task.output.say(`${subject.title}: an earlier attempt finished ${stage}`);
    else await this.#runSteps();
    await this.task.recordFinished(this.key);
  }

  /** Runs the stage's checks on the host as it is: no `root_dir` is copied, and no flag or receipt is written. */
  async checkOnly(): Promise<string[]> {
    const { stage, package: subject } = this.run;
    const failures: string[] = [];
    for (const step of subject.config.modes[`${stage}-check`] ?? []) {
      const failure = await this.#step(`${stage}-check`, step);
      if (failure) failures.push(`${subject.title}: ${failure}`);
    }
    return failures;
  }

  async #runSteps(): Promise<void> {
    const { stage, package: subject } = this.run;
    const failures = (await this.#work()) ?? (await this.#check());
    if (failures) {
      // An attempt that follows a crash goes on where it was. One that follows a failure starts the stage again.
      this.task.stop.throwIfAborted();
      for (const key of this.#reached) this.task.receipts.forget(key);
      throw new TaskFailure(`${subject.title}: ${failures}.${this.#advice}`);
    }

    // Each step's work is on disk by now, but a copy of root_dir that no step followed is not.
    await this.task.flush();
    this.#records.note(`${stage}-check_ALL_CHECKED`);
    if (stage === 'apply' || stage === 'upgrade') this.#records.recordVersion(subject.config.package_version);
    if (stage === 'uninstall') {
      this.#records.recordVersion('uninstalled');
      this.#records.clearFlags();
    }
  }

  /** Stops at the first step that fails, and returns what went wrong. */
  async #work(): Promise<string | undefined> {
    const { stage, ignoreFlags, package: subject } = this.run;
    const heedsFlags =
      (stage === 'apply' || stage === 'post-interrupt') &&
      !ignoreFlags &&
      subject.env.OVERLAY_ALWAYS_RUN_STEP?.toLowerCase() !== 'true';
    for (const [index, step] of this.#begin(stage).entries()) {
      // The first release wrote flags without flushing, so a flag is no better than its step's receipt.
      if (this.task.receipts.isInDoubt(this.#receipt(stage, index))) this.#records.unflag(step);
      if (heedsFlags && !step.idempotence && this.#records.isFlagged(step)) {
        this.task.output.say(`${subject.title}: ${stage}: ${step.name} is flagged as done`);
        continue;
      }
      const failure = await this.#step(stage, step, this.#receipt(stage, index));
      if (failure) return failure;
      this.#records.flag(step);
    }
    return undefined;
  }

  /** Runs every check, so that one task shows all that is wrong. */
  async #check(): Promise<string | undefined> {
    const mode = `${this.run.stage}-check` as const;
    const failures: string[] = [];
    let results = '';
    for (const [index, step] of this.#begin(mode).entries()) {
      const failure = await this.#step(mode, step, this.#receipt(mode, index));
      if (failure) failures.push(failure);
      // In this file True means that the check failed.
      results += `${step.path} ${failure ? 'True' : 'False'}\n`;
    }
    if (results) this.#records.note('check_results', results);
    return failures.length > 0 ? failures.join('; ') : undefined;
  }

  #receipt(mode: PackageMode, index: number): string {
    return `${this.key}.${mode}.${index}`;
  }

  #begin(mode: PackageMode): Step[] {
    if (this.run.stage !== 'uninstall') copyRootDir(this.task.host, this.run.package);
    this.#records.note('START');
    return this.run.package.config.modes[mode] ?? [];
  }

  #versions() {
    return {
      PREVIOUS_VERSION: this.#records.version ?? this.run.previousVersion ?? 'unknown',
      CURRENT_VERSION: this.run.package.config.package_version,
    };
  }

  async #step(mode: PackageMode, step: Step, receipt?: string): Promise<string | undefined> {
    const { title, folder, env, scripts } = this.run.package;
    const stepRoot = join(folder, 'skyhook_dir');
    const versions = this.run.stage === 'upgrade' ? this.#versions() : undefined;
    const given = step.arguments.map((argument) => env[variableOf(argument) ?? ''] ?? argument);
    const inline = scripts[mode];
    const program = [...(inline === undefined ? [] : interpreterOf(inline)), join(stepRoot, step.path)];
    if (receipt !== undefined) this.#reached.push(receipt);
    this.task.output.say(`${title}: ${mode}: ${step.name}`);
    const { ok, exitCode } = await this.task.attempt({
      argv: [...program, ...(step.upgrade_step ? Object.values(versions ?? {}) : given)],
      cwd: folder,
      env: { ...env, ...step.env, STEP_ROOT: stepRoot, SKYHOOK_DIR: folder, ...versions },
      accept: step.returncodes,
      once: receipt,
      log: env.SKYHOOK_AGENT_WRITE_LOGS?.toLowerCase() === 'false' ? undefined : this.#records.nextLog(step),
    });
    if (!ok && exitCode === CANNOT_EXECUTE && inline === undefined)
      this.#advice = ` The host may not execute files in ${folder}. ${WORK_DIR_ADVICE}`;
    return ok ? undefined : `${mode} failed, as ${step.path} exited with code ${exitCode}`;
  }
}
