import { type Node, type NodeWrite, TASK_LABEL, TASK_NAMESPACE, type TaskPod, type Workload } from '#model';
import { type Connection, hasStatus } from './connection.js';
import { type Collection, list } from './list.js';
import { nodePatch } from './node-patch.js';
import { trimNode, trimTaskPod, trimWorkload, type WireNode, type WirePod } from './objects.js';

const TASKS = `/api/v1/namespaces/${TASK_NAMESPACE}`;

export const NODES: Collection<WireNode, Node> = { path: '/api/v1/nodes', trim: trimNode };
export const TASK_PODS: Collection<WirePod, TaskPod> = {
  path: `${TASKS}/pods`,
  query: { labelSelector: TASK_LABEL },
  trim: trimTaskPod,
};

export interface Permission {
  verb: string;
  group?: string;
  resource: string;
  subresource?: string;
  namespace?: string;
  name?: string;
}

const nodePath = (name: string) => `${NODES.path}/${encodeURIComponent(name)}`;

/** The calls that Drover makes to one cluster. */
export class ClusterApi {
  constructor(readonly connection: Connection) {}

  /** A cluster is known by the UID of `kube-system`, which lasts as long as the cluster does. */
  async identity(): Promise<string> {
    const { metadata } = await this.connection.send<{ metadata: { uid: string } }>({
      path: '/api/v1/namespaces/kube-system',
    });
    return metadata.uid;
  }

  async nodes(): Promise<Node[]> {
    return (await list(this.connection, NODES)).items;
  }

  async node(name: string): Promise<Node | undefined> {
    const raw = await this.connection.find<WireNode>({ path: nodePath(name) });
    return raw && trimNode(raw);
  }

  /** Fails with 422 if the node is no longer as the decision read it. */
  async writeNode(node: Node, write: NodeWrite): Promise<Node> {
    const patch = {
      path: nodePath(node.name),
      query: { fieldManager: 'drover' },
      contentType: 'application/json-patch+json',
    };
    return trimNode(
      await this.connection.send<WireNode>({ ...patch, method: 'PATCH', body: nodePatch(node, write) }),
    );
  }

  /** The pods on a node, but for Drover's own. */
  async workloads(node: string): Promise<Workload[]> {
    const query = { fieldSelector: `spec.nodeName=${node}` };
    const { items } = await list(this.connection, { path: '/api/v1/pods', query, trim: trimWorkload });
    return items.filter(({ namespace, labels }) => namespace !== TASK_NAMESPACE || !(TASK_LABEL in labels));
  }

  /** Returns why the API server would not evict the pod, if it would not. */
  async evict({ namespace, name, uid }: Workload): Promise<string | undefined> {
    const body = {
      apiVersion: 'policy/v1',
      kind: 'Eviction',
      metadata: { namespace, name },
      deleteOptions: { preconditions: { uid } },
    };
    try {
      await this.connection.send({
        method: 'POST',
        path: `/api/v1/namespaces/${namespace}/pods/${name}/eviction`,
        body,
      });
      return undefined;
    } catch (error) {
      if (hasStatus(error, 404, 409)) return undefined;
      if (!hasStatus(error, 400, 403, 429, 500) || error.throttled) throw error;
      return error.causes[0]?.message ?? error.message;
    }
  }

  async taskPod(name: string): Promise<TaskPod | undefined> {
    const raw = await this.connection.find<WirePod>({ path: `${TASKS}/pods/${name}` });
    return raw && trimTaskPod(raw);
  }

  /** A pod of that name that is already there is the same task, made by an earlier run of the job. */
  async createTaskPod(pod: { metadata: { name: string } }): Promise<TaskPod | undefined> {
    try {
      return trimTaskPod(
        await this.connection.send<WirePod>({ method: 'POST', path: `${TASKS}/pods`, body: pod }),
      );
    } catch (error) {
      if (hasStatus(error, 409)) return this.taskPod(pod.metadata.name);
      throw error;
    }
  }

  async deleteTaskPod({ name }: TaskPod): Promise<void> {
    await this.connection.find({ method: 'DELETE', path: `${TASKS}/pods/${name}` });
  }

  taskLog(pod: string): Promise<string> {
    return this.connection.text({
      path: `${TASKS}/pods/${pod}/log`,
      query: { tailLines: 200, limitBytes: 65_536 },
    });
  }

  /** Creates an object unless one of its name is there. */
  async ensure(path: string, object: { metadata: { name: string } }): Promise<void> {
    if (await this.connection.find({ path: `${path}/${object.metadata.name}` })) return;
    await this.connection.send({ method: 'POST', path, body: object }).catch((error: unknown) => {
      if (!hasStatus(error, 409)) throw error;
    });
  }

  ensureConfigMap(name: string, data: Record<string, string>): Promise<void> {
    const configMap = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, immutable: true, data };
    return this.ensure(`${TASKS}/configmaps`, configMap);
  }

  async ensureTaskNamespace(): Promise<void> {
    const namespace = {
      metadata: { name: TASK_NAMESPACE, labels: { 'pod-security.kubernetes.io/enforce': 'privileged' } },
    };
    await this.ensure('/api/v1/namespaces', namespace);
    // No pod is admitted until this exists, and the controller that makes it may be slow or absent.
    await this.ensure(`${TASKS}/serviceaccounts`, { metadata: { name: 'default' } });
  }

  async may(permission: Permission): Promise<boolean> {
    const { status } = await this.connection.send<{ status: { allowed: boolean } }>({
      method: 'POST',
      path: '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
      body: { spec: { resourceAttributes: permission } },
    });
    return status.allowed;
  }
}
