image:
  # Required: where you pushed the image. Every service runs the same one.
  repository: ""
  tag: ""  # Default: the chart's appVersion.
  pullPolicy: IfNotPresent
  pullSecrets: []

stores:
  # Required: a Secret with SHOKADO_DATABASE_URL, and any AWS_* variables and SHOKADO_KAFKA_OPTIONS.
  secret: ""
  s3:
    bucket: ""  # Required.
    endpoint: ""
    publicEndpoint: ""
  kafka:
    servers: []  # With none, PostgreSQL is the queue.
    prefix: shokado
    partitions: 32  # Raised to the most workers that may run.

# A Secret with SHOKADO_API_KEYS and SHOKADO_SERVICE_SECRET. Default: one that the chart generates.
# Name your own where manifests are rendered without a cluster, as Argo CD does.
keysSecret: ""

# Settings for every service, as in docs/settings.md: {max_pages: 500}.
settings: {}

# Changes to declared.yaml, by service: {Video: {gpu: a100, minReplicas: 1}, Audio: {enabled: false}}.
# Also `settings`, `nodeSelector` and `tolerations`.
services: {}

gpu:
  enabled: true  # False for the CPU image.
  runtimeClassName: ""
  # The node label that names a GPU, and its value for each kind.
  label: nvidia.com/gpu.product
  kinds:
    t4: Tesla-T4
    a100: NVIDIA-A100-SXM4-40GB
    h100: NVIDIA-H100-80GB-HBM3

# Replicas with no GPU that decode for the services that are listed here, such as [Video, Audio].
prepareFleet:
  services: []
  minReplicas: 1
  maxReplicas: 16
  nodeSelector: {}
  tolerations: []

# Workers that take only `backfill` tasks, which the others then leave alone.
backfill:
  enabled: false
  minReplicas: 0
  maxReplicas: 16
  nodeSelector: {}  # Your spot nodes: {karpenter.sh/capacity-type: spot}.
  tolerations: []

# Downloaded weights, so that a new replica only loads them. Off, each pod downloads its own.
modelCache:
  enabled: true
  existingClaim: ""
  storageClass: ""  # It must offer ReadWriteMany.
  size: 100Gi

# A pod's own disk, for uploads in flight, copies of files from S3 and the cache.
scratchSize: 30Gi

drain:
  noticeSeconds: 5
  seconds: 20

keda:
  enabled: false
  prometheus: ""  # Required with KEDA: http://prometheus-operated.monitoring:9090.
  kafkaAuthentication: ""  # A TriggerAuthentication, for brokers with TLS or SASL.
  idleSeconds: 600  # With no call for this long, a service whose minReplicas is 0 stops.
  tasksPerWorker: 16
  gpuPercent: 75
  # The labels under which your Prometheus keeps the DCGM exporter's pod and namespace.
  dcgmPodLabel: exported_pod
  dcgmNamespaceLabel: exported_namespace

# For the Prometheus Operator. KEDA's queries need the labels that this PodMonitor sets.
monitoring:
  enabled: false
  labels: {}  # What your Prometheus selects monitors and rules by.
  alerts: ""  # --set-file monitoring.alerts=deploy/monitoring/alerts.yaml
  dashboard: ""  # --set-file monitoring.dashboard=deploy/monitoring/dashboard.json

networkPolicy:
  enabled: true
  gatewayFrom: []  # Peers that may call the gateway. Default: anyone.
  metricsFrom:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: monitoring
  # Rules for the stores, the model hub and callbacks. With any, all else but DNS is blocked.
  egress: []

ingress:
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}  # Raise the body limit and the timeout, and turn buffering off.

serviceAccount:
  annotations: {}  # For a cloud role that reaches the bucket.

# For every pod, such as your own contracts or rules.
volumes: []
volumeMounts: []
