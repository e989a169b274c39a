import { randomUUID } from 'node:crypto';

export const CONDITION = 'example.com/Healthy';

/** The list of images is what makes a real Node large. This one brings it to about 6 KB. */
export const IMAGES = Array.from({ length: 22 }, (_, index) => ({
  names: [
    `registry.example.com/team/service-${index}@sha256:${String(index).padStart(64, 'c')}`,
    `registry.example.com/team/service-${index}:v1.${index}.0`,
  ],
  sizeBytes: 100_000_000 + index,
}));

export function nodeNamed(name: string) {
  const now = new Date().toISOString();
  const condition = (type: string, status: string) => ({
    type,
    status,
    reason: 'Reported',
    message: `the kubelet reports ${type}`,
    lastHeartbeatTime: now,
    lastTransitionTime: now,
  });
  const labels = {
    'kubernetes.io/hostname': name,
    'kubernetes.io/arch': 'amd64',
    'kubernetes.io/os': 'linux',
    'node.kubernetes.io/instance-type': 'large',
    'topology.kubernetes.io/region': 'eu',
    'topology.kubernetes.io/zone': 'eu-a',
    pool: 'work',
  };
  return {
    metadata: {
      name,
      labels,
      annotations: {
        'node.alpha.kubernetes.io/ttl': '0',
        'volumes.kubernetes.io/controller-managed-attach-detach': 'true',
      },
    },
    spec: {},
    status: {
      capacity: { cpu: '64', memory: '256Gi', pods: '110' },
      conditions: [
        ...['MemoryPressure', 'DiskPressure', 'PIDPressure'].map((type) => condition(type, 'False')),
        condition('Ready', 'True'),
        condition(CONDITION, 'True'),
      ],
      nodeInfo: {
        bootID: randomUUID(),
        machineID: randomUUID(),
        kernelVersion: `6.8.0-${45 + Number(name.slice(-1))}-generic`,
        kubeletVersion: 'v1.34.3',
        containerRuntimeVersion: 'containerd://2.1.5',
        osImage: 'Ubuntu 24.04.1 LTS',
        architecture: 'amd64',
        operatingSystem: 'linux',
      },
      images: IMAGES,
    },
  };
}

export const namesOf = (count: number, prefix = 'node'): string[] =>
  Array.from({ length: count }, (_, index) => `${prefix}-${String(index).padStart(5, '0')}`);
