global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: regretd
    static_configs: &single
      - targets: ["regretd:8080"]
    # The compose profile "replicas". The name resolves to nothing without it.
    dns_sd_configs: &replicas
      - {names: [replicas], type: A, port: 8080}

  # These metrics hold the names of streams, so they need the token.
  - job_name: regretd-streams
    metrics_path: /metrics/streams
    scrape_interval: 30s
    authorization: {credentials_file: token}
    static_configs: *single
    dns_sd_configs: *replicas
