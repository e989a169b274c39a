import { z } from 'zod';
import { describeFinding, findingsOf, readDocuments } from './documents.js';
import { DroverError } from './errors.js';

const text = z.string().nullish();

const ClusterEntry = z.looseObject({
  server: z.url({ protocol: /^https?$/, error: 'must be an https:// or http:// address' }),
  'certificate-authority': text,
  'certificate-authority-data': text,
});

const Exec = z.looseObject({
  apiVersion: text,
  provideClusterInfo: z.boolean().nullish(),
  command: z.string(),
  args: z.array(z.coerce.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.coerce.string() })).nullish(),
});

const UserEntry = z.looseObject({
  exec: Exec.nullish(),
  token: text,
  tokenFile: text,
  'token-file': text,
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
});

const named = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.array(z.looseObject({ name: z.coerce.string(), ...shape })).nullish();

const Kubeconfig = z.looseObject({
  'current-context': z.coerce.string().nullish(),
  contexts: named({
    context: z.looseObject({ cluster: z.coerce.string(), user: z.coerce.string().nullish() }),
  }),
  clusters: named({ cluster: z.unknown() }),
  users: named({ user: z.unknown().optional() }),
});

/** The one cluster and user that a context names. */
export interface KubeContext {
  cluster: z.infer<typeof ClusterEntry>;
  user: z.infer<typeof UserEntry>;
}

function checked<Value>(file: string, schema: z.ZodType<Value>, value: unknown): Value {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const findings = findingsOf(parsed.error.issues).map(describeFinding);
  throw new DroverError('invalid', `${file}: is not a valid kubeconfig: ${findings.join('; ')}`);
}

function readKubeconfig(source: string, file: string) {
  const documents = readDocuments(source, file);
  if (documents.length === 0)
    throw new DroverError('invalid', `${file}: is not a valid kubeconfig: it is empty.`);
  if (documents.length > 1)
    throw new DroverError('invalid', `${file}: holds several documents, and a kubeconfig is one.`);
  return checked(file, Kubeconfig, documents[0]?.value);
}

export const kubeContextNames = (source: string, file: string): string[] =>
  (readKubeconfig(source, file).contexts ?? []).map(({ name }) => name);

/** Picks a context out of a kubeconfig. The other contexts' credentials go no further. */
export function readKubeContext(source: string, file: string, contextName?: string): KubeContext {
  const refuse = (why: string) => new DroverError('invalid', `${file}: ${why}`);
  const config = readKubeconfig(source, file);
  const contexts = config.contexts ?? [];
  const wanted =
    contextName ?? (config['current-context'] || (contexts.length === 1 ? contexts[0]?.name : undefined));
  const context = contexts.find(({ name }) => name === wanted)?.context;
  if (!context) {
    const choices = contexts.map(({ name }) => name).join(', ') || 'none';
    throw refuse(
      `has no ${wanted ? `context "${wanted}"` : 'current context'}. Choose one with --context (it has: ${choices}).`,
    );
  }
  const cluster = config.clusters?.find(({ name }) => name === context.cluster);
  const user = config.users?.find(({ name }) => name === context.user);
  if (!cluster) throw refuse(`names the cluster "${context.cluster}" but does not define it.`);
  if (!user) throw refuse(`names the user "${context.user ?? ''}" but does not define it.`);
  return {
    cluster: checked(file, ClusterEntry, cluster.cluster),
    user: checked(file, UserEntry, user.user ?? {}),
  };
}

/** A kubeconfig that holds just this context. */
export function writeKubeContext({ cluster, user }: KubeContext): string {
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'drover',
    contexts: [{ name: 'drover', context: { cluster: 'drover', user: 'drover' } }],
    clusters: [{ name: 'drover', cluster }],
    users: [{ name: 'drover', user }],
  });
}
