# standfast with PostgreSQL, speaking TLS. docs/teams.md says what goes in deploy/.env.
name: standfast

services:
  standfast:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    init: true
    depends_on:
      database:
        condition: service_healthy
    environment:
      STANDFAST_DATABASE_URL: postgresql://standfast@database/standfast
      # Apart from the URL, so that it needs no escaping.
      PGPASSWORD: ${DATABASE_PASSWORD:?set DATABASE_PASSWORD in deploy/.env}
      STANDFAST_TLS_HOSTS: ${SERVER_NAME:?set SERVER_NAME in deploy/.env to the name by which the team reaches this machine}
      STANDFAST_PUBLIC_URL: https://${SERVER_NAME}:${PORT:-7878}
      STANDFAST_UPSTREAM: ${UPSTREAM:-https://api.openai.com/v1}
      STANDFAST_UPSTREAM_KEY: ${UPSTREAM_KEY:-}
      STANDFAST_LOG_FORMAT: json
    ports:
      - ${LISTEN:-0.0.0.0}:${PORT:-7878}:7878
    networks: [outside, ledger]
    volumes:
      - home:/var/lib/standfast
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Longer than `drain_seconds`, for which open streams may go on after a stop.
    stop_grace_period: 45s
    logging:
      driver: local

  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: standfast
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD}
    # A failed statement's details would quote what people typed.
    command: [postgres, -c, log_error_verbosity=terse]
    networks: [ledger]
    volumes:
      - database:/var/lib/postgresql/data
    security_opt: ["no-new-privileges:true"]
    healthcheck:
      # Over TCP: while it sets itself up, the image runs a server that has only a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, standfast]
      interval: 5s
      retries: 24
    logging:
      driver: local

networks:
  outside:
  ledger:
    internal: true

volumes:
  home:
  database:
