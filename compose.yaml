# Postgres, the dashboard and two workers. See docs/teams.md.
name: fairtrial

x-fairtrial: &fairtrial
  build: .
  init: true
  restart: unless-stopped
  depends_on:
    postgres: { condition: service_healthy }
  volumes:
    - ${SUITE:-./examples/support}:/suite:ro

x-history: &history
  FAIRTRIAL_DB: postgres://fairtrial@postgres/fairtrial
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?choose a password for the database}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: fairtrial
      POSTGRES_PASSWORD: *password
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["history:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that sets up a new database listens on its socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, fairtrial]
      interval: 2s
      retries: 30

  server:
    <<: *fairtrial
    command: [serve, --host, 0.0.0.0, --port, "4380"]
    environment:
      <<: *history
      FAIRTRIAL_TOKEN: ${FAIRTRIAL_TOKEN:?choose a token for the dashboard}
    ports: ["127.0.0.1:4380:4380"]

  worker:
    <<: *fairtrial
    command: [worker]
    environment: *history
    deploy: { replicas: 2 }
    # Long enough to finish a trial that takes the default timeout.
    stop_grace_period: 150s

volumes:
  history:
