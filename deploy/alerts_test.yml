# promtool test rules deploy/alerts_test.yml
rule_files: [alerts.yml]

tests:
  - name: each alert fires for the instance in trouble, and not for the healthy one
    interval: 1m
    input_series:
      - {series: 'up{job="regretd",instance="ill"}', values: 0x30}
      - {series: 'up{job="regretd",instance="well"}', values: 1x30}
      - {series: 'regretd_pool_wait_seconds_bucket{instance="ill",le="5"}', values: 0+90x30}
      - {series: 'regretd_pool_wait_seconds_bucket{instance="ill",le="15"}', values: 0+100x30}
      - {series: 'regretd_pool_wait_seconds_bucket{instance="ill",le="+Inf"}', values: 0+100x30}
      - {series: 'regretd_pool_wait_seconds_bucket{instance="well",le="5"}', values: 0+100x30}
      - {series: 'regretd_pool_wait_seconds_bucket{instance="well",le="+Inf"}', values: 0+100x30}
      - {series: 'regretd_http_request_duration_seconds_bucket{instance="ill",route="/predict",code="200",le="0.25"}', values: 0+10x30}
      - {series: 'regretd_http_request_duration_seconds_bucket{instance="ill",route="/predict",code="200",le="1"}', values: 0+100x30}
      - {series: 'regretd_http_request_duration_seconds_bucket{instance="ill",route="/predict",code="200",le="+Inf"}', values: 0+100x30}
      - {series: 'regretd_http_request_duration_seconds_bucket{instance="well",route="/regret",code="200",le="0.25"}', values: 0x30}
      - {series: 'regretd_http_request_duration_seconds_bucket{instance="well",route="/regret",code="200",le="1"}', values: 0+100x30}
      - {series: 'regretd_http_request_duration_seconds_bucket{instance="well",route="/regret",code="200",le="+Inf"}', values: 0+100x30}
      - {series: 'regretd_pool_rejected_total{instance="ill"}', values: 0+5x30}
      - {series: 'regretd_pool_rejected_total{instance="well"}', values: 0x14 50x15} # one burst
      - {series: 'regretd_http_request_duration_seconds_count{instance="ill",route="/predict",code="503"}', values: 0+10x30}
      - {series: 'regretd_http_request_duration_seconds_count{instance="ill",route="/predict",code="200"}', values: 0+100x30}
      - {series: 'regretd_http_request_duration_seconds_count{instance="well",route="/predict",code="422"}', values: 0+50x30}
      - {series: 'regretd_http_request_duration_seconds_count{instance="well",route="/predict",code="503"}', values: 0+1x30}
    alert_rule_test:
      - eval_time: 1m
        alertname: RegretdDown
      - eval_time: 18m
        alertname: RegretdDown
        exp_alerts:
          - exp_labels: {severity: critical, job: regretd, instance: ill}
            exp_annotations: {summary: ill cannot be scraped.}
      - eval_time: 18m
        alertname: RegretdSlowToStartWork
        exp_alerts:
          - exp_labels: {severity: warning, instance: ill}
            exp_annotations: {summary: "On ill, 1% of computations wait over 5 s. Add cores or replicas."}
      - eval_time: 18m
        alertname: RegretdSlowForecasts
        exp_alerts:
          - exp_labels: {severity: warning, instance: ill}
            exp_annotations: {summary: "On ill, the median /predict takes over 0.25 s. Raise this threshold if most are long batches or NDJSON."}
      - eval_time: 18m
        alertname: RegretdSheddingLoad
        exp_alerts:
          - exp_labels: {severity: warning, instance: ill}
            exp_annotations: {summary: "ill keeps refusing work. Add cores or replicas, or move long work to jobs."}
      - eval_time: 18m
        alertname: RegretdErrors
        exp_alerts:
          - exp_labels: {severity: critical, instance: ill}
            exp_annotations: {summary: ill fails over 5% of requests. Check /readyz and the log.}
