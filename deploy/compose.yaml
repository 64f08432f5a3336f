# A federation on one machine. docs/operating.md has the steps.
name: hushwave

x-locked-down: &locked-down
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-hushwave: &hushwave
  <<: *locked-down
  image: hushwave:0.2.0
  user: ${HUSHWAVE_USER:?set it to the uid:gid that owns the registrar's folder}

services:
  registrar:
    <<: *hushwave
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [hushwave, registrar, serve, "--listen=0.0.0.0:7444"]
    environment: {HUSHWAVE_SECRET: /var/lib/hushwave}
    volumes: ["${HUSHWAVE_SECRET:?set it to the full path of the registrar's folder}:/var/lib/hushwave"]
    ports: ["7444:7444"]

  coordinator:
    <<: *hushwave
    pull_policy: never
    command:
      - hushwave
      - coordinator
      - --invite-file=/run/secrets/invite
      - --listen=0.0.0.0:7443
      - --status=0.0.0.0:9090
      - --registrar=registrar:7444
      - --redis-url=redis://redis:6379
    secrets: [invite]
    ports: ["7443:7443", "127.0.0.1:9090:9090"]
    networks: [default, storage]
    depends_on: [registrar, redis]
    stop_grace_period: 30s
    ulimits: {nofile: 65536}

  redis:
    <<: *locked-down
    image: redis:7.4-alpine
    user: redis
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --save, "", --maxmemory, 512mb]
    volumes: ["redis:/data"]
    networks: [storage]

networks:
  storage: {internal: true}

volumes:
  redis:

secrets:
  invite:
    file: ${HUSHWAVE_SECRET}/coordinator.invite
