# Reboots only the hosts that have a new kernel waiting, at night, one zone at a time.
apiVersion: drover.dev/v1
kind: RolloutPolicy
metadata: { name: nightly }
spec:
  waves:
    - { name: canary, clusters: { matchLabels: { ring: canary } }, soak: 2h }
    - { name: rest, clusters: all, maxClusters: 25%, approval: true }
  maxNodes: 10%
  ramp: { type: exponential }
  spreadBy: topology.kubernetes.io/zone
  windows:
    - { schedule: '0 22 * * mon-thu', duration: 6h, timeZone: Europe/Berlin }
  drain:
    excludeFromLoadBalancers: 30s
---
apiVersion: drover.dev/v1
kind: Reboot
metadata: { name: kernel-patch }
spec:
  clusters: all
  nodes: all
  reason: January security update
  onlyIfExists: /var/run/reboot-required
  rollout: nightly
