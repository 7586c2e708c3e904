# Quality alerts keep the tag labels, so each one names its carrier, queue or whatever is listed.
groups:
  - name: earmark-calls
    rules:
      - alert: EarmarkPoorQuality
        expr: |
          sum without (instance, pod, le) (rate(earmark_chunk_mos_bucket{le="2.5"}[5m]))
            / sum without (instance, pod) (rate(earmark_chunk_mos_count[5m])) > 0.2
          and sum without (instance, pod) (increase(earmark_speech_seconds_total[5m])) > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of speech scores 2.5 or less."

      - alert: EarmarkIssue
        expr: |
          sum without (instance, pod) (rate(earmark_issue_seconds_total{issue!="dead_air"}[5m]))
            / ignoring (issue) group_left
              sum without (instance, pod) (rate(earmark_speech_seconds_total[5m])) > 0.3
          and ignoring (issue)
            sum without (instance, pod) (increase(earmark_speech_seconds_total[5m])) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of speech has {{ $labels.issue }}."

      - alert: EarmarkOneWayAudio
        expr: |
          sum without (instance, pod, name) (increase(earmark_events_total{name="one_way_audio"}[15m]))
            / sum without (instance, pod) (increase(earmark_streams_total[15m])) > 0.1
          and sum without (instance, pod, name) (increase(earmark_events_total{name="one_way_audio"}[15m])) >= 3
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls have one-way audio."

  - name: earmark-server
    rules:
      - alert: EarmarkDown
        expr: up{job=~".*earmark.*"} == 0 or absent(up{job=~".*earmark.*"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot reach a replica.

      - alert: EarmarkCallsNotScored
        expr: |
          sum by (job, code) (rate(earmark_errors_total{code=~"overloaded|inference_failed"}[5m])) > 0
          or sum by (job, code) (rate(earmark_discarded_streams_total[5m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Calls are refused or discarded: {{ $labels.code }}."

      - alert: EarmarkLagging
        expr: histogram_quantile(0.99, rate(earmark_lag_seconds_bucket[5m])) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Scores are late. Add replicas or lower --max-channels.
