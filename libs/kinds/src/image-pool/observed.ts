import { z } from 'zod';
import type { NodeContext } from '#core';
import { BootcHost, type Deployment } from '#model';
import type { ImagePoolSpec, Target } from './spec.js';

export const ObservedImage = z.object({
  host: BootcHost.optional(),
  /** When `host` was read. It is trusted only in that boot, and only for that target. */
  read: z.object({ bootId: z.string(), digest: z.string() }).optional(),
  /** The image that Drover staged, and so must discard if it is no longer wanted. */
  staged: z.string().optional(),
  /** The host was restarted into this digest, and has yet to be checked. */
  applied: z.object({ digest: z.string(), soft: z.boolean().optional() }).optional(),
});
export type ObservedImage = z.infer<typeof ObservedImage>;
export type Context = NodeContext<ImagePoolSpec, ObservedImage>;

/**
 * Whether a boot entry is of the target. For a multi-platform image bootc reports the digest of the host's platform, so
 * an entry also matches by its reference, or by one of the digests that the image's index lists. The runner, which
 * shares no code with the server, has its own `hasImage`, and the two must agree.
 */
export const hasImage = (entry: Deployment | undefined, { digest, platforms = [] }: Target): boolean =>
  entry !== undefined &&
  (entry.digest === digest || entry.image.endsWith(`@${digest}`) || platforms.includes(entry.digest));

/** The digest by which users know an entry, which is the same on every platform where that can be told. */
export const digestOf = (entry: Deployment, target: Target): string =>
  hasImage(entry, target) ? target.digest : (/@(sha256:\w{64})$/.exec(entry.image)?.[1] ?? entry.digest);
