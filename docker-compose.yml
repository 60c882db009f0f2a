# The larger size. docs/operating.md shows how to make the three secrets in .env.

x-app: &app
  build: .
  init: true
  restart: unless-stopped
  environment:
    REVIEWQUEUE_DATABASE_URL: postgres://reviewqueue:${POSTGRES_PASSWORD:?set it in .env}@postgres/reviewqueue
    REVIEWQUEUE_BROKER_URL: redis://redis:6379/0
    REVIEWQUEUE_SECRET_KEY: ${REVIEWQUEUE_SECRET_KEY:?set it in .env}
    REVIEWQUEUE_CARD_KEY: ${REVIEWQUEUE_CARD_KEY:?set it in .env}
    REVIEWQUEUE_PUBLIC_URL: ${REVIEWQUEUE_PUBLIC_URL:-}
    REVIEWQUEUE_WEBHOOK_NETWORKS: ${REVIEWQUEUE_WEBHOOK_NETWORKS:-}
    REVIEWQUEUE_NOTIFY_URLS: ${REVIEWQUEUE_NOTIFY_URLS:-}
    REVIEWQUEUE_MMDB_FILES: ${REVIEWQUEUE_MMDB_FILES:-}
    REVIEWQUEUE_STRIPE_WEBHOOK_SECRET: ${REVIEWQUEUE_STRIPE_WEBHOOK_SECRET:-}
    REVIEWQUEUE_STRIPE_API_KEY: ${REVIEWQUEUE_STRIPE_API_KEY:-}
    REVIEWQUEUE_STRIPE_API_URL: ${REVIEWQUEUE_STRIPE_API_URL:-}
    REVIEWQUEUE_ALLOWED_HOSTS: ${REVIEWQUEUE_ALLOWED_HOSTS:-}
    REVIEWQUEUE_PROCESSES: ${REVIEWQUEUE_PROCESSES:-}
    REVIEWQUEUE_REQUESTS_A_MINUTE: ${REVIEWQUEUE_REQUESTS_A_MINUTE:-}
    REVIEWQUEUE_LOG_LEVEL: ${REVIEWQUEUE_LOG_LEVEL:-}
    REVIEWQUEUE_LOG_FORMAT: ${REVIEWQUEUE_LOG_FORMAT:-}
    REVIEWQUEUE_OIDC_URL: ${REVIEWQUEUE_OIDC_URL:-}
    REVIEWQUEUE_OIDC_CLIENT_ID: ${REVIEWQUEUE_OIDC_CLIENT_ID:-}
    REVIEWQUEUE_OIDC_SECRET: ${REVIEWQUEUE_OIDC_SECRET:-}
    REVIEWQUEUE_OIDC_NAME: ${REVIEWQUEUE_OIDC_NAME:-}
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  web:
    <<: *app
    command: ["reviewqueue", "serve", "--bind", "0.0.0.0:8000"]
    volumes:
      - backups:/backups
    ports:
      - "127.0.0.1:8000:8000"
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/healthz", timeout=5)
      interval: 10s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *app
    command: ["reviewqueue", "worker", "--name", "worker"]
    deploy:
      replicas: 2
    healthcheck:
      test:
        - CMD-SHELL
        - celery -A reviewqueue.config.celery inspect ping --timeout 10 -d "worker@$$(uname -n)"
      interval: 60s
      timeout: 30s
      start_period: 60s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: reviewqueue
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "reviewqueue"]
      interval: 5s
      retries: 12

  redis:
    image: redis:7
    restart: unless-stopped
    # It carries only job ids, which the database can send again, so it keeps nothing.
    command: ["redis-server", "--save", "", "--appendonly", "no"]
    healthcheck:
      test: ["CMD", "redis-cli", "ping"]
      interval: 5s
      retries: 12

volumes:
  backups:
  postgres:
