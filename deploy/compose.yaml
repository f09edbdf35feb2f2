# PostgreSQL, a server and one GPU worker. docs/fleet.md says how to make .env and secrets/.
x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 40s

services:
  database:
    <<: *confined
    image: postgres:17
    user: postgres
    environment:
      POSTGRES_USER: kernseal
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?set it in deploy/.env}
    volumes: ["database:/var/lib/postgresql/data"]
    tmpfs: ["/tmp:mode=1777", "/var/run/postgresql:mode=1777"]
    networks: [database]
    healthcheck:
      # Over TCP, which it does not offer until its first set-up has ended.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=kernseal]
      interval: 2s
      retries: 30

  server:
    <<: *confined
    image: kernseal-server:0.1.0
    build: {context: .., dockerfile: deploy/Dockerfile, target: server}
    command:
      - serve
      - --no-workers
      - --device=gpu
      - --listen=0.0.0.0:7600
      - --metrics=0.0.0.0:7601
      - --tls-cert=/run/secrets/tls.crt
      - --tls-key=/run/secrets/tls.key
      - --log=json
    environment:
      KERNSEAL_DATABASE: postgresql://kernseal@database/kernseal
      PGPASSWORD: ${DATABASE_PASSWORD:?set it in deploy/.env}
    secrets: [tls.crt, tls.key]
    volumes: ["server:/var/lib/kernseal"]
    ports: ["${PUBLISH_ON:-127.0.0.1}:7600:7600", "${PUBLISH_ON:-127.0.0.1}:7601:7601"]
    networks:
      database:
      public:
      workers:
        aliases: [kernseal]
    depends_on:
      database: {condition: service_healthy}

  worker:
    <<: *confined
    image: kernseal-worker:0.1.0
    build: {context: .., dockerfile: deploy/Dockerfile, target: worker}
    command:
      - worker
      - --device=gpu
      - --server=kernseal:7600
      - --ca=/run/secrets/tls.crt
      - --token-file=/run/secrets/worker.token
      - --drain=20
      - --log=json
    secrets: [tls.crt, worker.token]
    volumes: ["worker:/var/lib/kernseal"]
    tmpfs: ["/tmp:exec,mode=1777"]
    networks: [workers]
    depends_on: [server]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

networks:
  database: {internal: true}
  workers: {internal: true}
  public:

volumes:
  database:
  server:
  worker:

secrets:
  tls.crt: {file: secrets/tls.crt}
  tls.key: {file: secrets/tls.key}
  worker.token: {file: secrets/worker.token}
