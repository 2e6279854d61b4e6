# The full stack on one host. See docs/deployment.md.
name: shokado

x-settings: &settings
  SHOKADO_HOME: /data
  HF_HOME: /models
  SHOKADO_SERVICE_SECRET: ${SHOKADO_SERVICE_SECRET:?make it with deploy/keys.py}
  SHOKADO_SERVICE_URLS: >-
    Image=http://image:3000, Audio=http://audio:3000, Video=http://video:3000,
    Document=http://document:3000, Text=http://text:3000
  SHOKADO_DATABASE_URL: postgresql://shokado:${POSTGRES_PASSWORD:?make it with deploy/keys.py}@postgres/shokado
  SHOKADO_KAFKA_SERVERS: kafka:9092
  SHOKADO_S3_BUCKET: shokado
  SHOKADO_S3_ENDPOINT: http://s3:8333
  SHOKADO_S3_PUBLIC_ENDPOINT: http://${SHOKADO_BIND:-127.0.0.1}:8333
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?make it with deploy/keys.py}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?make it with deploy/keys.py}
  AWS_DEFAULT_REGION: us-east-1

x-service: &service
  image: ${SHOKADO_IMAGE:-shokado:cpu}
  environment: *settings
  env_file:
    - {path: settings.env, required: false}
  volumes: [models:/models]
  depends_on:
    postgres: {condition: service_healthy}
    kafka: {condition: service_healthy}
    s3: {condition: service_healthy}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:3000/readyz')"]
    start_period: 5m
    start_interval: 2s
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: [no-new-privileges]

services:
  gateway:
    <<: *service
    command: shokado serve --service Gateway --host 0.0.0.0
    environment:
      <<: *settings
      SHOKADO_API_KEYS: ${SHOKADO_API_KEYS:?make it with deploy/keys.py}
    ports: ["${SHOKADO_BIND:-127.0.0.1}:3000:3000"]
  worker:
    <<: *service
    command: shokado serve --service Worker --host 0.0.0.0
  image:
    <<: *service
    command: shokado serve --service Image --host 0.0.0.0
  audio:
    <<: *service
    command: shokado serve --service Audio --host 0.0.0.0
  video:
    <<: *service
    command: shokado serve --service Video --host 0.0.0.0
  document:
    <<: *service
    command: shokado serve --service Document --host 0.0.0.0
  text:
    <<: *service
    command: shokado serve --service Text --host 0.0.0.0

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: shokado
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make it with deploy/keys.py}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      # Over TCP: while it first sets itself up, it answers on its socket alone.
      test: pg_isready --host 127.0.0.1 --username shokado
      interval: 5s
      start_period: 1m
    restart: unless-stopped

  kafka:
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: [kafka:/var/lib/kafka/data]
    healthcheck:
      test: /opt/kafka/bin/kafka-cluster.sh cluster-id --bootstrap-server kafka:9092
      interval: 1m
      start_period: 2m
    restart: unless-stopped

  s3:
    image: chrislusf/seaweedfs:4.18
    command: server -dir=/data -s3 -ip=s3 -ip.bind=0.0.0.0 -master.telemetry=false
    environment:
      AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?make it with deploy/keys.py}
      AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?make it with deploy/keys.py}
    volumes: [s3:/data]
    # Clients send large files straight here, to presigned addresses.
    ports: ["${SHOKADO_BIND:-127.0.0.1}:8333:8333"]
    healthcheck:
      test: wget -q -O /dev/null http://127.0.0.1:8333/healthz
      interval: 5s
      start_period: 1m
    restart: unless-stopped

volumes:
  models:
  postgres:
  kafka:
  s3:
