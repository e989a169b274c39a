import { z } from 'zod';

export const ImageDigest = z
  .string()
  .regex(/^sha256:[0-9a-f]{64}$/, 'must be "sha256:" and 64 lower-case hexadecimal digits');

const HostText = (limit: number) =>
  z
    .string()
    .max(limit)
    .regex(/^[\x20-\x7e]*$/);

/** One of a bootc host's three deployments. */
const Deployment = z.object({
  image: HostText(512),
  /** Of the manifest for the host's own platform, even if `image` names an index. */
  digest: ImageDigest,
  version: HostText(64).optional(),
  /** A reboot will not apply it until it is unlocked. */
  locked: z.boolean().optional(),
  softRebootCapable: z.boolean().optional(),
});
export type Deployment = z.infer<typeof Deployment>;

/** What each bootc task that ends with a verdict reports of the host. */
export const BootcHost = z.object({
  booted: Deployment,
  staged: Deployment.optional(),
  rollback: Deployment.optional(),
  /** The next boot is of the rollback entry. */
  rollbackQueued: z.boolean().optional(),
});
export type BootcHost = z.infer<typeof BootcHost>;

export interface BootcInput {
  /** `repository@digest`. */
  image: string;
  /** `bootc-apply`: restart only userspace, if the host can. `bootc-status`: such a restart may still be under way. */
  soft?: boolean;
  /** `bootc-apply`: boot the rollback entry if it holds the image. */
  rollback?: boolean;
  /** The digests of the image's platforms, if it is an index and they are known. */
  platforms?: string[];
}
