groups:
  - name: regretd
    rules:
      # A replica that stops leaves DNS, and then has no "up" series at all. So the
      # second part compares the count of targets with the most that lasted five
      # minutes in the past day, which a rolling update does not raise. After
      # scaling down on purpose, silence it for that day.
      - alert: RegretdDown
        expr: |
          up{job="regretd"} == 0
            or count by (job) (up{job="regretd"}) < max_over_time(min_over_time((count by (job) (up{job="regretd"}))[5m:1m])[1d:1m])
            or absent(up{job="regretd"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: '{{ or $labels.instance "An instance that has left discovery" }} cannot be scraped.'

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
            / sum by (instance) (rate(regretd_http_request_duration_seconds_count{route!~"/healthz|/metrics|/metrics/streams"}[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} fails over 5% of requests. Check /readyz and the log."

      # The losses are in nats, summed over a stream's life. Every replica reports
      # the same totals, so they are not added up. With no signal in its features a
      # stream loses a little to the base rate, which the 5% and the 10 nats allow for.
      - alert: RegretdStreamWorseThanBaseRate
        expr: |
          max by (stream) (increase(regretd_stream_loss_total[6h]) - 1.05 * increase(regretd_stream_base_loss_total[6h])) > 10
            and max by (stream) (increase(regretd_stream_rounds_total[6h])) >= 500
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Stream {{ $labels.stream }} forecasts worse than its base rate. Check its inputs, or roll it back with a copy."
