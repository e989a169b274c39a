import { digest, type Launch } from '#core';
import { CRITICAL_PRIORITY } from '#kube';
import { type Cluster, PULL_CONTAINER, RUNNER_CONTAINER, TASK_LABEL, TASK_NAMESPACE } from '#model';
import { secretVariable } from './task-secret.js';

export interface Runner {
  script: string;
  /** A stock Node.js image that has `nsenter`. */
  image: string;
  /** The cluster's folder for packages on each host, if it is not the runner's default. */
  workDir?: string;
}

/** The runner as one cluster's settings have it. */
export const runnerFor = ({ script, image }: Runner, { runnerImage, workDir }: Cluster): Runner => ({
  script,
  image: runnerImage ?? image,
  workDir,
});

export const RUNNER_FILE = 'runner.mjs';

/** Named by its content, so that replicas of different versions never overwrite each other's script. */
export const runnerConfigMap = (script: string): string => `drover-runner-${digest({ script })}`;

/** The kubelet expands `$(NAME)` and `$$` in a variable's value. Written as a JSON escape, a `$` is just text. */
const asVariable = (value: unknown) => JSON.stringify(value).replaceAll('$', '\\u0024');

/**
 * The kubelet kills workloads to meet a critical pod's requests. A LimitRange fills in a request that is left out, but
 * not one of zero.
 */
const NO_REQUESTS = { requests: { cpu: '0', memory: '0', 'ephemeral-storage': '0' } };

export function taskPod(
  node: string,
  { pod, task, request, extras = {}, critical }: Launch,
  { image, workDir }: Runner,
  configMap: string,
) {
  const {
    env = [],
    volumes = [],
    volumeMounts = [],
    resources,
    secret,
    initContainers,
    annotations,
    pull,
    ...podFields
  } = extras;
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: pod, namespace: TASK_NAMESPACE, labels: { [TASK_LABEL]: task }, annotations },
    spec: {
      ...podFields,
      initContainers: initContainers?.map((each) => (critical ? { ...each, resources: NO_REQUESTS } : each)),
      nodeName: node,
      restartPolicy: 'Never',
      hostNetwork: true,
      hostPID: true,
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      priorityClassName: critical ? CRITICAL_PRIORITY : undefined,
      tolerations: [{ operator: 'Exists' }],
      containers: [
        {
          name: RUNNER_CONTAINER,
          image,
          command: ['node', `/drover/${RUNNER_FILE}`],
          env: [
            ...env,
            ...(secret ? [secretVariable(pod, secret)] : []),
            ...(workDir ? [{ name: 'DROVER_WORK_DIR', value: workDir }] : []),
            { name: 'DROVER_NODE', value: node },
            { name: 'DROVER_TASK', value: asVariable(request) },
          ],
          resources: critical ? NO_REQUESTS : resources,
          securityContext: { privileged: true, runAsUser: 0 },
          terminationMessagePolicy: 'FallbackToLogsOnError',
          volumeMounts: [
            { name: 'runner', mountPath: '/drover', readOnly: true },
            { name: 'host', mountPath: '/host', mountPropagation: 'HostToContainer' },
            ...volumeMounts,
          ],
        },
        ...(pull ? [{ name: PULL_CONTAINER, image: pull, command: ['true'], resources: NO_REQUESTS }] : []),
      ],
      volumes: [
        { name: 'runner', configMap: { name: configMap } },
        { name: 'host', hostPath: { path: '/' } },
        ...volumes,
      ],
    },
  };
}
