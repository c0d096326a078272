# `docker compose up --scale fetcher=8`. Settings come from .env; see .env.example. Needs Compose 2.24 or later.
name: threadmill

x-service: &service
  restart: unless-stopped
  stop_grace_period: 30s
  logging:
    driver: json-file
    options: { max-size: 10m, max-file: "3" }

x-built: &built
  <<: *service
  build: { context: ., dockerfile: deploy/Dockerfile }
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-worker: &worker
  <<: *built
  user: ${RUN_AS:-1000:1000}
  env_file:
    - { path: .env, required: false }
  tmpfs: [/tmp]
  depends_on:
    kafka: { condition: service_healthy }
  healthcheck:
    test: [CMD, threadmill, health, --ready]
    interval: 10s
    timeout: 5s
    start_period: 30s

x-environment: &environment
  THREADMILL_BROKERS: kafka:19092
  THREADMILL_LISTEN: 0.0.0.0:9100
  THREADMILL_FEEDS: /etc/threadmill/feeds.json
  THREADMILL_OUT: /out
  THREADMILL_STATE: /state

# In .env the variable names a file on the host, which is mounted where the workers look for it.
x-feeds: &feeds
  type: bind
  source: ${THREADMILL_FEEDS:-./deploy/no-feeds.json}
  target: /etc/threadmill/feeds.json
  read_only: true

services:
  kafka:
    <<: *service
    image: apache/kafka:4.1.1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:19093
      KAFKA_LISTENERS: HOST://:9092,NETWORK://:19092,CONTROLLER://localhost:19093
      KAFKA_ADVERTISED_LISTENERS: HOST://localhost:9092,NETWORK://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,NETWORK:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: NETWORK
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      # A consumer that starts early must not make a topic with the wrong settings.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "localhost:19092"]
      interval: 15s
      timeout: 15s
      retries: 5
      start_period: 60s

  producer:
    <<: *worker
    command: [produce]
    environment: *environment
    volumes: [*feeds]

  fetcher:
    <<: *worker
    command: [fetch]
    environment: *environment
    volumes: [*feeds]
    deploy: { replicas: 2 }

  materializer:
    <<: *worker
    command: [materialize]
    environment: *environment
    volumes: ["./out:/out", "store:/state"]
    depends_on:
      kafka: { condition: service_healthy }
      folder: { condition: service_healthy }

  reader:
    <<: *worker
    command: [serve]
    environment:
      <<: *environment
      THREADMILL_LISTEN: 0.0.0.0:8080
      THREADMILL_ALLOW_HOST: reader,${THREADMILL_ALLOW_HOST:-}
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["./out:/out:ro", "reader:/state"]
    # It works from the files alone, so it does not wait for Kafka.
    depends_on:
      folder: { condition: service_healthy }
    healthcheck:
      test: [CMD, threadmill, health]
      interval: 10s
      timeout: 5s
      start_period: 30s

  # Docker makes ./out for root. This hands it and the volumes to the workers' user, so that none of them has to be root,
  # and then idles. Some mounts refuse a change of owner and need none, so a refusal holds nothing up.
  folder:
    <<: *built
    user: "0:0"
    cap_add: [CHOWN]
    network_mode: none
    environment:
      RUN_AS: ${RUN_AS:-1000:1000}
    volumes: ["./out:/out", "store:/store", "reader:/reader"]
    tmpfs: [/tmp]
    entrypoint:
      - sh
      - -c
      - for d in /out /store /reader; do [ "$$(stat -c %u:%g $$d)" = "$$RUN_AS" ] || chown -R "$$RUN_AS" $$d; done;
        touch /tmp/done; exec sleep infinity
    healthcheck:
      test: [CMD, test, -e, /tmp/done]
      interval: 5s
      timeout: 5s
      start_period: 60s

  prometheus:
    <<: *service
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9090/-/ready"]
      interval: 15s

  grafana:
    <<: *service
    profiles: [monitoring]
    image: grafana/grafana:12.1.1
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/threadmill.json
    volumes: ["./deploy/grafana:/etc/grafana/provisioning:ro"]
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:3000/api/health"]
      interval: 15s

networks:
  default:
    name: threadmill

volumes:
  kafka:
  store:
  reader:
  prometheus:
