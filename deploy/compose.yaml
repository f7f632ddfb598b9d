# One server on SQLite. The variables come from the environment, or from a file .env beside this one.
name: hookstep

services:
  hookstep:
    build: ..
    environment:
      HOOKSTEP_OPERATOR_KEY: ${HOOKSTEP_OPERATOR_KEY:?make one with openssl rand -hex 24}
      HOOKSTEP_PUBLIC_URL: ${HOOKSTEP_PUBLIC_URL:-http://127.0.0.1:8080}
    ports:
      # Plain HTTP, for a TLS proxy on this host.
      - 127.0.0.1:8080:8080
    volumes:
      - data:/var/lib/hookstep
    restart: unless-stopped
    # The default of ten seconds could cut off an attempt in flight, which a webhook may allow 60.
    stop_grace_period: 90s
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:
