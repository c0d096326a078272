# What offline.sh lays over docker-compose.yml: a made-up site, and a network, ports and a folder of its own.
x-worker: &worker
  environment:
    THREADMILL_DEMO_SITE: site:8000
    THREADMILL_POLL_INTERVAL: "2"
  depends_on:
    site: { condition: service_healthy }

services:
  site:
    build: { context: ., dockerfile: deploy/Dockerfile }
    command: [demo-site]
    environment:
      THREADMILL_LISTEN: 0.0.0.0:8000
    ports: ["127.0.0.1:${OFFLINE_SITE_PORT:-28000}:8000"]
    init: true
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 30s
    logging:
      driver: json-file
      options: { max-size: 10m, max-file: "3" }
    healthcheck:
      test: [CMD, threadmill, health]
      interval: 5s
      timeout: 5s
      start_period: 30s

  kafka:
    ports: !override ["127.0.0.1:${OFFLINE_KAFKA_PORT:-29092}:9092"]
    environment:
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:${OFFLINE_KAFKA_PORT:-29092},NETWORK://kafka:19092

  # No worker gets .env: the real stack's prefix, credentials and choice of sources do not apply.
  producer:
    <<: *worker
    env_file: !reset []

  fetcher:
    <<: *worker
    env_file: !reset []

  materializer:
    <<: *worker
    env_file: !reset []
    volumes: ["./out-offline:/out:z"]

  notifier:
    <<: *worker
    env_file: !reset []

  reader:
    <<: *worker
    env_file: !reset []
    ports: !override ["127.0.0.1:${OFFLINE_READER_PORT:-28080}:8080"]
    volumes: ["./out-offline:/out:ro,z"]

  folder:
    environment:
      OFFLINE: "true"
      OUT_ON_HOST: ./out-offline
      READER_URL: http://localhost:${OFFLINE_READER_PORT:-28080}
    volumes: ["./out-offline:/out:z"]

  prometheus:
    ports: !override ["127.0.0.1:29090:9090"]

  grafana:
    ports: !override ["127.0.0.1:23000:3000"]

networks:
  default:
    name: ${COMPOSE_PROJECT_NAME}
