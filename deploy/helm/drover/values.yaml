image:
  # No image is published. Build one from the Dockerfile, push it, and name it here.
  repository: drover
  # The chart's appVersion, if empty.
  tag: ''
  pullSecrets: []

replicas: 2

# A Secret that you make, with the keys redis-url, admin-token and encryption-key. The chart makes none, since an
# encryption key that an upgrade made again would lose every stored credential.
secret: drover

# Other settings, as a container's `env`. docs/reference/settings.md lists them.
env: []

# A kubernetes.io/tls Secret. With one, the API speaks HTTPS.
tlsSecret: ''

# For such files as Redis's CA or a credential plugin's.
volumes: []
volumeMounts: []

resources:
  requests: { cpu: 250m, memory: 512Mi }
  limits: { memory: 2Gi }

podAnnotations: {}
nodeSelector: {}
tolerations: []

networkPolicy:
  enabled: true
  # Who may reach the API: by default, pods of this namespace. Add your ingress controller and Prometheus.
  from:
    - podSelector: {}
  # Where Drover may connect. It needs DNS, Redis and every API server, so by default anywhere.
  egress:
    - {}

serviceMonitor:
  enabled: false
  labels: {}
  # Merged into the endpoint, for `authorization` or `tlsConfig`.
  endpoint: {}
