# Start of every object's name. By default the release's name, with -metricmeta added unless it holds that.
fullnameOverride: ''

# Build the image from the Dockerfile and push it to a registry that the cluster can reach.
image:
  repository: metricmeta
  tag: '' # the chart's appVersion by default
  digest: '' # sha256:…; beats the tag
  pullPolicy: IfNotPresent
  pullSecrets: []

crds:
  # Installs and upgrades the CRDs; uninstalling leaves them. Only one release in a cluster may do this.
  install: true
  # Lets whoever may edit or view a namespace do the same with its policies.
  aggregateRoles: true

adminToken:
  # A Secret with the key `token`, which the operator shows to collectors. Left empty, the operator creates one.
  secretName: ''

# Set on a cluster whose Pods have IPv6 addresses.
ipv6: false

# On OpenShift, which assigns these itself, set all three to null.
podSecurityContext:
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532

collector:
  replicas: 1
  # Any key of the collector's config but listen, tls, data_dir, admin_token_file and drain_timeout.
  # It beats what the chart derives. It is stored in a ConfigMap, so keep passwords in `secrets`.
  config: {}
  #   remote_write:
  #     - name: prometheus
  #       url: http://prometheus-operated.monitoring:9090/api/v1/write
  # Secrets to mount; each key is a file, /etc/metricmeta/secrets/NAME/KEY.
  secrets: []
  store:
    # A Secret that holds a postgres:// URL. Several collectors need one for the catalog.
    # Its keys are files in /etc/metricmeta/store/, so the URL can name a CA or a client certificate there.
    secretName: ''
    key: url
  # Several collectors need Kafka, and the store, for roll-ups. Its other keys go under `config.kafka`.
  kafka:
    brokers: []
    tls:
      enabled: false
      # A Secret with the key ca.crt, if the system does not trust the brokers. Implies `enabled`.
      caSecretName: ''
      # A kubernetes.io/tls Secret to show to the brokers. Implies `enabled`.
      clientSecretName: ''
    sasl:
      # A Secret with the keys username and password.
      secretName: ''
      mechanism: SCRAM-SHA-512
  tls:
    # A kubernetes.io/tls Secret, for the http, grpc and tars ports.
    secretName: ''
    # A Secret with the key ca.crt. If set, senders must show a certificate that it signed.
    clientCaSecretName: ''
  # Each collector's volume; the spool may fill three quarters of it.
  persistence:
    size: 10Gi
    storageClassName: ''
  # How long a stopping collector keeps forwarding.
  drainSeconds: 60
  # Node's heap and the collector's budgets are shares of the memory limit, which must be 256Mi or more.
  resources:
    requests: { cpu: 250m, memory: 512Mi }
    limits: { memory: 1Gi }
  env: []
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # By default replicas prefer different nodes and zones.
  topologySpreadConstraints: []
  priorityClassName: ''

operator:
  # One leads; the others stand by.
  replicas: 1
  # The release's namespace is always watched. Add all others, or those listed, which must exist.
  watchAllNamespaces: false
  watchNamespaces: []
  # A label selector, for two releases that watch the same namespace.
  policySelector: ''
  logLevel: info
  resources:
    requests: { cpu: 50m, memory: 192Mi }
    limits: { memory: 384Mi }
  env: []
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  topologySpreadConstraints: []
  priorityClassName: ''

service:
  type: ClusterIP
  annotations: {}

networkPolicy:
  enabled: true
  # NetworkPolicy peers that may send and read. Empty means anyone with a token.
  senders: []
  # Who, besides the operator, may reach the admin port, whose /metrics shows every tenant's metadata:
  # Pods with these labels, in the release's namespace or one of these.
  scraper:
    namespaces: [monitoring, kube-prometheus-stack, prometheus, observability]
    podLabels:
      app.kubernetes.io/name: prometheus

# `auto` means wherever the CRD exists. kube-prometheus-stack selects by the name of its own release.
serviceMonitor:
  enabled: auto
  labels:
    release: kube-prometheus-stack
prometheusRule:
  enabled: auto
  labels:
    release: kube-prometheus-stack

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: true
  labels:
    grafana_dashboard: '1'
