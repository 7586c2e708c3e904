# EARMARK_API_KEY=... GRAFANA_PASSWORD=... docker compose --profile demo up --build
name: earmark-stack

x-earmark: &earmark
  build: {context: ../.., target: cpu}
  environment:
    EARMARK_API_KEY: ${EARMARK_API_KEY:?set one key, for example from `openssl rand -hex 24`}
    EARMARK_LABEL_TAGS: ${EARMARK_LABEL_TAGS:-carrier}

services:
  earmark:
    <<: *earmark
    deploy: {replicas: 2}
    restart: unless-stopped
    stop_grace_period: 40s

  nginx:
    image: nginx:1.28-alpine
    ports: ["127.0.0.1:8000:8000"]
    volumes:
      - ./nginx.conf:/etc/nginx/nginx.conf:ro
      - ./replicas.conf:/etc/nginx/replicas.conf:ro
    depends_on:
      earmark: {condition: service_healthy}
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ../prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    secrets: [earmark_api_key]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set the password for Grafana's admin}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /dashboards/call-quality.json
    volumes:
      - ../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../grafana/dashboards:/dashboards:ro
      - grafana:/var/lib/grafana
    restart: unless-stopped

  traffic:
    <<: *earmark
    command: [traffic, --url, "http://nginx:8000", --minutes, "60"]
    healthcheck: {disable: true}
    depends_on: [nginx]
    profiles: [demo]

secrets:
  earmark_api_key: {environment: EARMARK_API_KEY}

volumes:
  prometheus:
  grafana:
