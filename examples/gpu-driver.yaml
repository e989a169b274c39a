# Replaces a GPU driver without ever interrupting a training job.
apiVersion: drover.dev/v1
kind: PackageSet
metadata: { name: gpu-driver }
spec:
  clusters: all
  nodes: { matchLabels: { pool: gpu } }
  runtimeRequired: true # new nodes take no pods until they have the driver
  packages:
    driver:
      version: 580.65.6
      image: registry.example.com/packages/gpu-driver
      interrupt: { type: reboot }
  rollout:
    maxNodes: 25%
    ramp: { type: linear }
    timeouts: { reboot: 20m }
    drain:
      waitForPods:
        selector: { matchLabels: { workload: training } }
        timeout: 72h
