/**
 * The contract between the PackageSet kind and the runner. There are four actions, and `reboot` beside them:
 *
 * - `package-probe` changes nothing. Its pod pulls the images and resolves the secrets by starting at all, and the
 *   runner then checks each package and the host.
 * - `package-run` runs stages, each followed by its check, and stops at the first that fails.
 * - `package-check` runs only the checks of stages, all of them, for `drover verify`.
 * - `package-interrupt` carries out one merged interrupt other than a reboot.
 *
 * Three things reach the runner through its pod and not through the input:
 *
 * - An image's `/skyhook-package`. An init container on that image copies it into a volume that the runner mounts.
 * - `env`. Packages share a container, so each variable is set under a name of its own, with `valueFrom` left for the
 *   kubelet to resolve. Drover never sees a secret.
 * - Files (`PackageFiles`). Linux holds one variable to 128 KiB, so their JSON is cut over several, in base64.
 */

export type PackageStage = 'apply' | 'config' | 'upgrade' | 'post-interrupt' | 'uninstall';
export type PackageMode = PackageStage | `${PackageStage}-check`;

/** Script text by mode. A script with no `#!` line runs under `/bin/sh -e`. */
export type PackageScripts = Partial<Record<PackageMode, string>>;

/** A merged interrupt. A reboot is the `reboot` action. */
export type PackageInterrupt =
  { type: 'service'; services: string[] } | { type: 'restartAllServices' } | { type: 'noop' };

export interface TaskPackage {
  name: string;
  version: string;
  /** Where the runner's container has the image's `/skyhook-package`. Absent for inline scripts. */
  tree?: string;
  /** `from` is the container's variable that holds the value. A `secret` value is masked in the task's output. */
  env: { name: string; from: string; secret?: true }[];
}

export interface PackageFiles {
  /** In the order of the input's `packages`. */
  packages: { scripts?: PackageScripts; configMap?: Record<string, string> }[];
  /** Written as `node-metadata/<key>.json` beside each package. */
  metadata: { labels: object; annotations: object; packages: object };
}

export interface PackageStageRun {
  /** An index into the input's `packages`, which may hold two versions of one name. */
  package: number;
  stage: PackageStage;
  /** For `upgrade`: the version to name if the host's own history has none. */
  previousVersion?: string;
  /** Run even the steps that the host has flagged as done. */
  ignoreFlags?: boolean;
}

interface PackageInput {
  /** These name the package's folders on the host, and make up `SKYHOOK_RESOURCE_ID`. */
  set: { name: string; uid: string; generation: number };
  packages: TaskPackage[];
  /** The container's variables that, joined, hold `PackageFiles`. */
  files: string[];
}

export interface PackageRunInput extends PackageInput {
  stages: PackageStageRun[];
}

export interface PackageProbeInput extends PackageInput {
  /** The stages to come. A package that is only to be uninstalled needs no config files. */
  stages: PackageStageRun[];
  /** The interrupts to come. The host must have the commands for them. */
  interrupts: (PackageInterrupt['type'] | 'reboot')[];
}

export type PackageInterruptInput = PackageInterrupt;
