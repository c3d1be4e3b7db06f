global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: regretd
    static_configs:
      - targets: ["regretd:8080"]
    # The compose profile "replicas". The name resolves to nothing without it.
    dns_sd_configs:
      - {names: [replicas], type: A, port: 8080}
