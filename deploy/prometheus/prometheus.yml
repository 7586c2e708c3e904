global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files: [rules.yml]

scrape_configs:
  - job_name: earmark
    authorization:
      credentials_file: /run/secrets/earmark_api_key
    dns_sd_configs:
      - {names: [earmark], type: A, port: 8000, refresh_interval: 10s}
