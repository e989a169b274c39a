import {
  API_VERSION,
  describeFinding,
  DroverError,
  findingsOf,
  type Resource,
  type RunRequest,
} from '#model';
import { nodeTask } from './node-task.js';

/** Between single quotes a POSIX shell takes every character as it is, but for the quote itself. */
const quoted = (word: string) => `'${word.replaceAll("'", String.raw`'\''`)}'`;

/** The resource that runs one command on the nodes that are there now. */
export function oneOffTask(name: string, request: RunRequest): Resource {
  const { clusters, nodes, command, maxNodes, maxClusters, timeout } = request;
  const { data: spec, error } = nodeTask.spec.safeParse({
    clusters,
    nodes,
    priority: 0,
    // With `exec` it is the host's program that runs, and never a builtin, which may read its arguments differently.
    script: `exec ${command.map(quoted).join(' ')}`,
    newNodes: false,
    rollout: {
      waves: [{ name: 'all', clusters: 'all', maxClusters }],
      maxNodes,
      settle: '0s',
      timeouts: { task: timeout },
    },
  });
  if (!spec)
    throw new DroverError(
      'invalid',
      'The command cannot be run.',
      findingsOf(error.issues).map(describeFinding),
    );
  return { apiVersion: API_VERSION, kind: nodeTask.name, metadata: { name }, spec };
}
