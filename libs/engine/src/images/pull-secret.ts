import { z } from 'zod';
import type { Fleet } from '#core';
import {
  DroverError,
  messageOf,
  readJson,
  type SecretReference,
  type Selector,
  selectsCluster,
} from '#model';
import type { Connector } from '../connector.js';
import { readSecret } from '../task-secret.js';

const DockerConfig = z.object({
  auths: z.record(
    z.string(),
    z.object({
      auth: z.base64().optional(),
      username: z.string().optional(),
      password: z.string().optional(),
    }),
  ),
});

/** Kubernetes stores no larger Secret. */
const MAX_BYTES = 2 ** 20;
const MAX_VALUES = 50_000;

const DOCKER_HUB = /^((index|registry-1|auth)\.)?docker\.io(?=\/|$)/;
/** Every cluster is meant to have the Secret, so a few are enough to get past one that is down. */
const CLUSTERS_ASKED = 3;

/** Docker's own keys are URLs with an API path. Those of Podman may name a part of a registry. */
const scopeOf = (key: string): string =>
  key
    .replace(/^https?:\/\/([^/]*).*/, '$1')
    .replace(/\/$/, '')
    .replace(/:443(?=\/|$)/, '')
    .replace(DOCKER_HUB, 'docker.io');

/** The logins of a pull secret. They are private, so that no logger or serialiser can reach them. */
export class Logins {
  readonly #byScope = new Map<string, string>();

  static parse(json: string, source: string): Logins {
    if (json.length > MAX_BYTES) throw new DroverError('invalid', `${source} is larger than 1 MiB`);
    const config = readJson(DockerConfig, json, MAX_VALUES);
    if (!config) throw new DroverError('invalid', `${source} is not a Docker configuration with "auths"`);
    const logins = new Logins();
    for (const [key, { auth, username, password }] of Object.entries(config.auths)) {
      const pair = username && password ? Buffer.from(`${username}:${password}`).toString('base64') : auth;
      if (pair) logins.#byScope.set(scopeOf(key), `Basic ${pair}`);
    }
    return logins;
  }

  /** The `Authorization` header of the most specific login for `host/repository`, or for a bare host. */
  for(path: string): string | undefined {
    const parts = scopeOf(path).split('/');
    const scopes = parts.map((_part, dropped) => parts.slice(0, parts.length - dropped).join('/'));
    return scopes.map((scope) => this.#byScope.get(scope)).find(Boolean);
  }
}

/** Reads a pull secret from the first of the selected clusters that has it. Drover stores no copy. */
export async function readPullSecret(
  connector: Connector,
  fleet: Fleet,
  clusters: Selector,
  secret: SecretReference,
): Promise<Logins> {
  const name = `the pull secret ${secret.namespace}/${secret.name}`;
  const causes: string[] = [];
  const selected = fleet.clusters.filter((cluster) => selectsCluster(clusters, cluster));
  for (const cluster of selected.slice(0, CLUSTERS_ASKED)) {
    try {
      const data = await connector.visit(cluster.name, connector.contextOf(fleet, cluster), (api) =>
        // Otherwise `visit` would report a missing Secret as an unreachable cluster.
        readSecret(api, { ...secret, key: '.dockerconfigjson' }).catch((error: unknown) => {
          throw new DroverError('invalid', messageOf(error));
        }),
      );
      return Logins.parse(Buffer.from(data, 'base64').toString(), 'it');
    } catch (error) {
      causes.push(`in ${cluster.name}, ${messageOf(error)}`);
    }
  }
  throw new DroverError(
    'invalid',
    `${name} cannot be used: ${causes.join('; ') || 'the resource selects no cluster to read it from'}`,
  );
}
