import { z } from 'zod';
import { describeFinding, findingsOf, readDocuments } from './documents.js';
import { DroverError } from './errors.js';

const text = z.string().nullish();

const ClusterEntry = z.looseObject({
  server: z.url({ protocol: /^https?$/ }),
  'certificate-authority': text,
  'certificate-authority-data': text,
});

const UserEntry = z.looseObject({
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

/** Picks a context out of a kubeconfig. The other contexts' credentials go no further. */
export function readKubeContext(source: string, file: string, contextName?: string): KubeContext {
  const refuse = (why: string) => new DroverError('invalid', `${file}: ${why}`);
  const check = <Value>(schema: z.ZodType<Value>, value: unknown): Value => {
    const parsed = schema.safeParse(value);
    if (parsed.success) return parsed.data;
    throw refuse(
      `is not a valid kubeconfig: ${findingsOf(parsed.error.issues).map(describeFinding).join('; ')}`,
    );
  };
  const documents = readDocuments(source, file);
  if (documents.length > 1) throw refuse('holds several documents, and a kubeconfig is one.');
  const config = check(Kubeconfig, documents[0]?.value);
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
  return { cluster: check(ClusterEntry, cluster.cluster), user: check(UserEntry, user.user ?? {}) };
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
