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

  - name: a replica that leaves discovery is down, but not one that is replaced
    interval: 1m
    input_series:
      - {series: 'up{job="regretd",instance="stays"}', values: 1x60}
      - {series: 'up{job="regretd",instance="old"}', values: 1x12 stale}
      - {series: 'up{job="regretd",instance="new"}', values: _x10 1x20 stale}
    alert_rule_test:
      - eval_time: 25m
        alertname: RegretdDown
      - eval_time: 40m
        alertname: RegretdDown
        exp_alerts: &gone
          - exp_labels: {severity: critical, job: regretd}
            exp_annotations: {summary: An instance that has left discovery cannot be scraped.}

  - name: so is the last one
    interval: 1m
    input_series:
      - {series: 'up{job="regretd",instance="only"}', values: 1x10 stale}
    alert_rule_test:
      - eval_time: 20m
        alertname: RegretdDown
        exp_alerts: *gone

  - name: only a stream that is clearly worse than its base rate, on enough rounds
    interval: 1m
    input_series:
      - {series: 'regretd_stream_rounds_total{instance="a",stream="worse"}', values: 0+100x60}
      - {series: 'regretd_stream_loss_total{instance="a",stream="worse"}', values: 0+80x60}
      - {series: 'regretd_stream_base_loss_total{instance="a",stream="worse"}', values: 0+60x60}
      - {series: 'regretd_stream_rounds_total{instance="b",stream="worse"}', values: 0+100x60}
      - {series: 'regretd_stream_loss_total{instance="b",stream="worse"}', values: 0+80x60}
      - {series: 'regretd_stream_base_loss_total{instance="b",stream="worse"}', values: 0+60x60}
      - {series: 'regretd_stream_rounds_total{instance="a",stream="no signal"}', values: 0+100x60}
      - {series: 'regretd_stream_loss_total{instance="a",stream="no signal"}', values: 0+61x60}
      - {series: 'regretd_stream_base_loss_total{instance="a",stream="no signal"}', values: 0+60x60}
      - {series: 'regretd_stream_rounds_total{instance="a",stream="quiet"}', values: 0+1x60}
      - {series: 'regretd_stream_loss_total{instance="a",stream="quiet"}', values: 0+2x60}
      - {series: 'regretd_stream_base_loss_total{instance="a",stream="quiet"}', values: 0+0.6x60}
    alert_rule_test:
      - eval_time: 50m
        alertname: RegretdStreamWorseThanBaseRate
        exp_alerts:
          - exp_labels: {severity: warning, stream: worse}
            exp_annotations: {summary: "Stream worse forecasts worse than its base rate. Check its inputs, or roll it back with a copy."}
