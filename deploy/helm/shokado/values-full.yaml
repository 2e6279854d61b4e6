# Every part turned on. Copy it, and put in your own names.
image:
  repository: registry.example.com/shokado
stores:
  secret: shokado-stores
  s3:
    bucket: shokado
  kafka:
    servers: ["kafka.kafka:9092"]
prepareFleet:
  services: [Audio, Video]
backfill:
  enabled: true
  nodeSelector:
    karpenter.sh/capacity-type: spot
keda:
  enabled: true
  prometheus: http://prometheus-operated.monitoring:9090
monitoring:
  enabled: true
ingress:
  host: shokado.example.com
  tlsSecret: shokado-tls
