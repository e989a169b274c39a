import { TASK_NAMESPACE } from '#model';
import type { Connection } from './connection.js';
import type { Collection } from './list.js';

/** The ConfigMap that says which installation of Drover manages a cluster. */
export const CLAIM_NAME = 'drover-installation';
const CONFIG_MAPS = `/api/v1/namespaces/${TASK_NAMESPACE}/configmaps`;

interface WireClaim {
  metadata: { name: string; uid: string; resourceVersion: string };
  data?: { installation?: string };
}

const trim = ({ metadata: { name, uid, resourceVersion }, data }: WireClaim) => ({
  name,
  uid,
  resourceVersion,
  /** Empty once the cluster has been removed from the installation that had it. */
  installation: data?.installation ?? '',
});
export type Claim = ReturnType<typeof trim>;

export const CLAIMS: Collection<WireClaim, Claim> = {
  path: CONFIG_MAPS,
  query: { fieldSelector: `metadata.name=${CLAIM_NAME}` },
  trim,
};

export async function readClaim(connection: Connection): Promise<Claim | undefined> {
  const raw = await connection.find<WireClaim>({ path: `${CONFIG_MAPS}/${CLAIM_NAME}` });
  return raw && trim(raw);
}

/** Fails with 409 if the claim is no longer as it was read, so of two installations only one gets it. */
export async function writeClaim(connection: Connection, read: Claim | undefined, installation: string) {
  await connection.send({
    method: read ? 'PUT' : 'POST',
    path: read ? `${CONFIG_MAPS}/${CLAIM_NAME}` : CONFIG_MAPS,
    body: {
      metadata: { name: CLAIM_NAME, resourceVersion: read?.resourceVersion },
      data: { version: '1', installation },
    },
  });
}
