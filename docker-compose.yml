# docker compose up                      regretd on :8080 and Prometheus on :9090
# docker compose --profile replicas up   also two replicas on PostgreSQL, on :8081 and :8082
#
# regretd makes a token and logs it. Publishing on loopback is no substitute:
# before Docker 28, other hosts on the local network can reach such a port.
#
# Set REGRETD_TOKEN in .env to choose the token. Prometheus then also reads
# /metrics/streams, and shows the streams' names to whoever can reach :9090.
name: regretd

x-regretd: &regretd
  build: .
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  mem_limit: 1g
  stop_grace_period: 30s

x-replica: &replica
  <<: *regretd
  profiles: [replicas]
  networks:
    default: {aliases: [replicas]}
    database: {}
  environment:
    REGRETD_TOKEN: ${REGRETD_TOKEN:-}
    REGRETD_DATABASE: postgres://regretd:${POSTGRES_PASSWORD:-regretd}@postgres/regretd
  depends_on:
    postgres: {condition: service_healthy}

services:
  regretd:
    <<: *regretd
    environment:
      REGRETD_TOKEN: ${REGRETD_TOKEN:-}
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["data:/data"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/alerts.yml:/etc/prometheus/alerts.yml:ro
      - metrics:/prometheus
    configs:
      - {source: token, target: /etc/prometheus/token}

  replica-1:
    <<: *replica
    ports: ["127.0.0.1:8081:8080"]

  replica-2:
    <<: *replica
    ports: ["127.0.0.1:8082:8080"]

  postgres:
    image: postgres:17
    profiles: [replicas]
    restart: unless-stopped
    networks: [database]
    environment:
      POSTGRES_USER: regretd
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-regretd}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=regretd]
      interval: 2s
      retries: 30

configs:
  token:
    content: ${REGRETD_TOKEN:-unset}

networks:
  database: {internal: true}

volumes:
  data:
  metrics:
  postgres:
