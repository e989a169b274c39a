import { z } from 'zod';
import { fields, Metadata, type Resource } from '#model';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
const unread = z.unknown().optional();

/** Takes what an API server adds, so that the output of `kubectl get -o yaml` applies as it is. */
const ObjectMeta = fields({
  ...Metadata.shape,
  uid: z.string().optional(),
  namespace: unread,
  creationTimestamp: unread,
  finalizers: unread,
  generation: unread,
  managedFields: unread,
  ownerReferences: unread,
  resourceVersion: unread,
  selfLink: unread,
});
export type ObjectMeta = z.infer<typeof ObjectMeta>;

/** A cluster-scoped Kubernetes object with this spec. */
export const objectOf = <Spec extends z.ZodType>(spec: Spec) =>
  fields({ apiVersion: z.string(), kind: z.string(), metadata: ObjectMeta, spec, status: unread });

/** The metadata that a user wrote. */
export function metadataOf({ name, labels, annotations = {} }: ObjectMeta): Resource['metadata'] {
  const kept = Object.entries(annotations).filter(([key]) => key !== LAST_APPLIED);
  return {
    name,
    ...(labels && { labels }),
    ...(kept.length > 0 && { annotations: Object.fromEntries(kept) }),
  };
}
