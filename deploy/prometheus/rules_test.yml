# promtool test rules rules_test.yml
rule_files: [rules.yml]

tests:
  - name: only the bad carrier with enough speech raises quality alerts
    interval: 1m
    input_series:
      - {series: 'earmark_chunk_mos_bucket{instance="a",tag_carrier="bad",le="2.5"}', values: 0+60x15}
      - {series: 'earmark_chunk_mos_count{instance="a",tag_carrier="bad"}', values: 0+120x15}
      - {series: 'earmark_speech_seconds_total{instance="a",tag_carrier="bad"}', values: 0+60x15}
      - {series: 'earmark_issue_seconds_total{instance="a",tag_carrier="bad",issue="echo"}', values: 0+30x15}
      - {series: 'earmark_issue_seconds_total{instance="a",tag_carrier="bad",issue="dead_air"}', values: 0+50x15}
      - {series: 'earmark_chunk_mos_bucket{instance="a",tag_carrier="good",le="2.5"}', values: 0+2x15}
      - {series: 'earmark_chunk_mos_count{instance="a",tag_carrier="good"}', values: 0+120x15}
      - {series: 'earmark_speech_seconds_total{instance="a",tag_carrier="good"}', values: 0+60x15}
      - {series: 'earmark_chunk_mos_bucket{instance="a",tag_carrier="rare",le="2.5"}', values: 0+4x15}
      - {series: 'earmark_chunk_mos_count{instance="a",tag_carrier="rare"}', values: 0+4x15}
      - {series: 'earmark_speech_seconds_total{instance="a",tag_carrier="rare"}', values: 0+2x15}
    alert_rule_test:
      - eval_time: 12m
        alertname: EarmarkPoorQuality
        exp_alerts:
          - exp_labels: {severity: critical, tag_carrier: bad}
            exp_annotations: {summary: 50% of speech scores 2.5 or less.}
      - eval_time: 12m
        alertname: EarmarkIssue
        exp_alerts:
          - exp_labels: {severity: warning, tag_carrier: bad, issue: echo}
            exp_annotations: {summary: 50% of speech has echo.}

  - name: one-way audio
    interval: 1m
    input_series:
      - {series: 'earmark_events_total{instance="a",name="one_way_audio"}', values: 0+1x20}
      - {series: 'earmark_streams_total{instance="a"}', values: 0+4x20}
    alert_rule_test:
      - {eval_time: 2m, alertname: EarmarkOneWayAudio, exp_alerts: []}
      - eval_time: 16m
        alertname: EarmarkOneWayAudio
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: 25% of calls have one-way audio.}

  - name: server health
    interval: 1m
    input_series:
      - {series: 'up{job="earmark",instance="a"}', values: 1x15}
      - {series: 'up{job="earmark",instance="b"}', values: 0x15}
      - {series: 'earmark_errors_total{job="earmark",code="invalid_audio"}', values: 0+9x15}
      - {series: 'earmark_discarded_streams_total{job="earmark",code="overloaded"}', values: 0+1x15}
      - {series: 'earmark_lag_seconds_bucket{instance="a",le="0.25"}', values: 0+50x15}
      - {series: 'earmark_lag_seconds_bucket{instance="a",le="1.0"}', values: 0+100x15}
      - {series: 'earmark_lag_seconds_bucket{instance="a",le="+Inf"}', values: 0+100x15}
    alert_rule_test:
      - eval_time: 10m
        alertname: EarmarkDown
        exp_alerts:
          - exp_labels: {severity: critical, job: earmark, instance: b}
            exp_annotations: {summary: Prometheus cannot reach a replica.}
      - eval_time: 10m
        alertname: EarmarkCallsNotScored
        exp_alerts:
          - exp_labels: {severity: warning, job: earmark, code: overloaded}
            exp_annotations: {summary: "Calls are refused or discarded: overloaded."}
      - eval_time: 10m
        alertname: EarmarkLagging
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: Scores are late. Add replicas or lower --max-channels.}
