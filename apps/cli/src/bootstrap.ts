import { dirname, resolve } from 'node:path';
import { DroverError, type KubeContext } from '#model';

/** The least that Kubernetes allows. The server swaps this token for one of its own as it takes the cluster. */
const HANDOVER_LIFETIME = 600_000;
/** Long enough to sign in with a browser. */
const PLUGIN_TIMEOUT = 180_000;

const base64 = (text?: string) => text && Buffer.from(text).toString('base64');

/** Runs the context's exec plugin as kubectl would: here, as the user, and in their environment. */
async function signedIn(context: KubeContext, file: string): Promise<KubeContext> {
  const { exec, ...user } = context.user;
  if (!exec) return context;
  const { runPlugin } = await import('#kube');
  const plugin = {
    command: exec.command.includes('/') ? resolve(dirname(file), exec.command) : exec.command,
    args: exec.args ?? [],
    env: { ...process.env, ...Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value])) },
    timeout: PLUGIN_TIMEOUT,
    stderr: process.stderr,
  };
  const { token, clientCertificateData: certificate, clientKeyData: key } = await runPlugin(plugin, context);
  const keyPair = { 'client-certificate-data': base64(certificate), 'client-key-data': base64(key) };
  return { ...context, user: { ...user, token, ...keyPair } };
}

/** Uses the user's own credential to make Drover's service account. Only the account's token leaves this machine. */
export async function bootstrap(context: KubeContext, file: string): Promise<KubeContext> {
  const { bootstrapAccount, Connection, endpointOf, KubeError } = await import('#kube');
  const admin = new Connection(await endpointOf(await signedIn(context, file)), { qps: 100 });
  try {
    return await bootstrapAccount(admin, context.cluster, HANDOVER_LIFETIME);
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    throw new DroverError(
      'cluster-unreachable',
      `Drover's service account could not be set up at ${context.cluster.server}: ${error.message}. It takes a cluster administrator's credential, and is safe to run again.`,
    );
  } finally {
    await admin.close();
  }
}
