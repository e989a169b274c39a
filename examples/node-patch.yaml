# Keeps a label and a taint on every GPU node. Deleting it restores what was there.
apiVersion: drover.dev/v1
kind: NodePatch
metadata: { name: gpu-only }
spec:
  clusters: all
  nodes: { matchLabels: { pool: gpu } }
  labels:
    example.com/accelerator: 'true'
    example.com/legacy: null # keeps this key absent
  taints:
    - { key: example.com/gpu, effect: NoSchedule }
