# docs/kubernetes.md has the steps, and docs/configuration.md the server's settings.

image:
  # Required. No image is published, so build one from the Dockerfile and push it to your own registry.
  repository: ""
  # The chart's appVersion if empty. Put a tag such as "1.10" in quotes.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# sqlite or postgres.
engine: sqlite
# Defaults to 1 on SQLite, which allows no more, and to 2 on PostgreSQL.
# replicas: 3

secret:
  # Required. A Secret of yours with the keys operator-key and encryption-key, and database-url for PostgreSQL.
  name: ""
  # Its other keys that the server should read: smtp-url, proxy-url, otlp-headers, webhook-defaults.
  extraKeys: []

# Where users reach the server, such as https://hooks.example.com. With a path, every route is served under that path.
publicUrl: ""
# How long a receiver has to answer. The pods' grace period follows from it.
deliveryTimeoutSeconds: 10
# How long a start may take before the pod is restarted.
startupSeconds: 120
# Listen on IPv6 too. A cluster whose pods have an IPv6 address first needs it.
ipv6: false

# Other settings, each as text: HOOKSTEP_RETENTION: 7d, or HOOKSTEP_SVIX_API: "true".
env: {}
# Variables in Kubernetes' own form, for those that need valueFrom.
extraEnv: []
# For files that a setting names, such as HOOKSTEP_CA_FILE or the database's sslrootcert.
extraVolumes: []
extraVolumeMounts: []

# Stops every server, and leaves one idle pod with the same volume and secrets, in which to run `hookstep restore`.
maintenance: false

sqlite:
  size: 10Gi
  # The cluster's default if empty. It must give block storage: SQLite is not safe on a network file system.
  storageClass: ""
  # ReadWriteOncePod is stricter, if your storage driver has it.
  accessMode: ReadWriteOnce
  # A claim of yours, in place of the three above.
  existingClaim: ""

postgres:
  # Recreate stops all servers before it starts any, which an upgrade to a new format needs.
  strategy: RollingUpdate
  # How long a stopping server still answers, while the Service and the ingress stop sending to it.
  drainDelaySeconds: 5

tls:
  # A Secret of type kubernetes.io/tls, with which the server itself speaks HTTPS. A renewal needs no restart.
  secretName: ""

tracing:
  # An OTLP collector, such as http://collector.monitoring:4318. Its key or login goes in the Secret, as otlp-headers.
  endpoint: ""

service:
  type: ClusterIP
  # Defaults to 80, or to 443 with tls.secretName.
  # port: 8080
  annotations: {}

# Takes its host and its path from publicUrl.
ingress:
  enabled: false
  className: ""
  # Let the controller pass bodies of 16 MiB, or 25 MiB for sources. With tls.secretName, have it use HTTPS to the pods.
  annotations: {}
  tlsSecretName: ""

# For the Prometheus Operator. It scrapes with the API key that your Secret holds as metrics-key.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
  # With tls.secretName. serverName defaults to the host of publicUrl.
  tlsConfig: {}

# A memory limit also covers transformations: a process for each organisation that runs one, with up to 32 MiB a run.
resources:
  requests: { cpu: 100m, memory: 256Mi }

# fsGroup is what lets the server read its secrets and write to its volume.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  # Otherwise every start would open the store's files to the group.
  fsGroupChangePolicy: OnRootMismatch
  # A profile of your own must allow the seccomp call, with which transformations confine themselves.
  seccompProfile: { type: RuntimeDefault }

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
