import type { RequestOptions } from 'node:https';
import { createSecureContext, type ConnectionOptions } from 'node:tls';
import { DroverError, type KubeContext, messageOf, writeKubeContext } from '#model';

/** Where an API server is, and how to be let in. */
export interface Endpoint {
  server: string;
  proxy?: string;
  tls: Pick<ConnectionOptions, 'ca' | 'cert' | 'key' | 'servername' | 'rejectUnauthorized'>;
  headers: Record<string, string>;
  /** A bearer token that changes while the connection lasts. */
  token?: { get(): Promise<string>; refused(): void };
}

const FILE_KEYS = ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile', 'token-file'];
const IMPERSONATION_KEYS = ['as', 'as-uid', 'as-groups', 'as-user-extra'];

/** A kubeconfig can make its reader run programs and send local files, so the server takes only what is inline. */
function requireInline({ cluster, user }: KubeContext): void {
  const refuse = (why: string) => new DroverError('invalid', `The kubeconfig ${why}`);
  if (user.exec ?? user['auth-provider']) {
    throw refuse(
      'gets its credential by running a command or an auth provider, which this server does not allow. ' +
        'Add --bootstrap to have a service account made with it, or see docs/clusters.md for the other ways.',
    );
  }
  const file = FILE_KEYS.find((key) => cluster[key] ?? user[key]);
  if (file)
    throw refuse(`refers to a file with "${file}". Put its content inline, as "drover cluster add" does.`);
  const impersonation = IMPERSONATION_KEYS.find((key) => user[key]);
  if (impersonation)
    throw refuse(
      `impersonates another user with "${impersonation}". Give Drover that user's own credential.`,
    );
  const { username, password } = new URL(cluster.server);
  if (username || password)
    throw refuse('has a credential in its server address. Move it to the user entry.');
  if (user.token && !/^[\x21-\x7e]+$/.test(user.token.trim()))
    throw refuse('has a token with characters that no token has.');
}

export async function endpointOf(context: KubeContext): Promise<Endpoint> {
  requireInline(context);
  // The client library takes a second to load, which commands that never reach a cluster should not pay.
  const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
  const { 'proxy-url': proxy, ...cluster } = context.cluster;
  const config = new KubeConfig();
  config.loadFromString(
    writeKubeContext({ cluster, user: { ...context.user, token: context.user.token?.trim() } }),
  );
  const options: RequestOptions = {};
  let tls: Endpoint['tls'];
  try {
    await config.applyToHTTPSOptions(options);
    const { ca, cert, key, servername, rejectUnauthorized } = options;
    tls = { ca, cert, key, servername, rejectUnauthorized: rejectUnauthorized ?? true };
    createSecureContext(tls);
  } catch (error) {
    throw new DroverError('invalid', `The kubeconfig cannot be used: ${messageOf(error)}`);
  }
  const headers = (options.headers ?? {}) as Record<string, string>;
  if (options.auth) headers.Authorization = `Basic ${Buffer.from(options.auth).toString('base64')}`;
  return {
    server: cluster.server.replace(/\/+$/, ''),
    proxy: typeof proxy === 'string' && proxy ? proxy : undefined,
    tls,
    headers,
  };
}
