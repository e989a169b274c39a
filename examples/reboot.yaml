# Reboots the worker nodes: the canary clusters first, and the rest after half an hour and an approval.
apiVersion: drover.dev/v1
kind: Reboot
metadata: { name: kernel }
spec:
  clusters: all
  nodes:
    matchExpressions:
      - { key: node-role.kubernetes.io/control-plane, operator: DoesNotExist }
  reason: kernel 6.12 # a new reason asks for another reboot
  rollout:
    waves:
      - { name: canary, clusters: { matchLabels: { ring: canary } }, soak: 30m }
      - { name: rest, clusters: all, maxClusters: 5, approval: true }
