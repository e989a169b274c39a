# Reboots the worker nodes: the canary clusters first, and half an hour later the rest, one cluster at a time.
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
