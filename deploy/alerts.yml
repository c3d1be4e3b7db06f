groups:
  - name: regretd
    rules:
      - alert: RegretdDown
        expr: up{job="regretd"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."

      # Requests last as long as their users ask, so their duration says little.
      # Time spent waiting for a worker is the latency that the service adds.
      - alert: RegretdSlowToStartWork
        expr: histogram_quantile(0.99, sum by (instance, le) (rate(regretd_pool_wait_seconds_bucket[5m]))) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "On {{ $labels.instance }}, 1% of computations wait over 5 s. Add cores or replicas."

      - alert: RegretdSlowForecasts
        expr: histogram_quantile(0.5, sum by (instance, le) (rate(regretd_http_request_duration_seconds_bucket{route="/predict",code="200"}[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "On {{ $labels.instance }}, the median /predict takes over 0.25 s. Raise this threshold if most are long batches or NDJSON."

      - alert: RegretdSheddingLoad
        expr: sum by (instance) (rate(regretd_pool_rejected_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing work. Add cores or replicas, or move long work to jobs."

      - alert: RegretdErrors
        expr: |
          sum by (instance) (rate(regretd_http_request_duration_seconds_count{code=~"5.."}[5m]))
            / sum by (instance) (rate(regretd_http_request_duration_seconds_count{route!~"/healthz|/metrics"}[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} fails over 5% of requests. Check /readyz and the log."
