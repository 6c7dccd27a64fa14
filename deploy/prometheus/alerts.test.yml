# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]

tests:
  - name: a sudden loss pages, and the page ends soon after the loss
    interval: 1m
    input_series:
      - series: standfast_entries_carried_total{job="standfast", window="later", how="pinned"}
        values: 0+100x120
      - series: standfast_entries_carried_total{job="standfast", window="later", how="absent"}
        values: 0x60 20+20x19 400x40
    alert_rule_test:
      - { eval_time: 60m, alertname: StandfastSurvivalFalling }
      - eval_time: 75m
        alertname: StandfastSurvivalFalling
        exp_alerts:
          - exp_labels: { job: standfast, severity: page }
            exp_annotations:
              summary: Requirements are being lost after compaction. `standfast diagnose SESSION` says why.
      - { eval_time: 90m, alertname: StandfastSurvivalFalling }

  - name: a slow loss makes a ticket and no page, however many first windows go well
    interval: 1m
    input_series:
      - series: standfast_entries_carried_total{job="standfast", window="first", how="native"}
        values: 0+9000x120
      - series: standfast_entries_carried_total{job="standfast", window="later", how="pinned"}
        values: 0+200x120
      - series: standfast_entries_carried_total{job="standfast", window="later", how="absent"}
        values: 0+1x120
    alert_rule_test:
      - { eval_time: 2h, alertname: StandfastSurvivalFalling }
      - eval_time: 2h
        alertname: StandfastSurvivalEroding
        exp_alerts:
          - exp_labels: { job: standfast, severity: ticket }
            exp_annotations:
              summary: At this rate the survival objective will be missed. `standfast report` shows the figures.

  - name: an idle server is quiet
    interval: 1m
    input_series:
      - { series: 'up{job="standfast"}', values: 1x120 }
      - { series: 'standfast_degraded{job="standfast"}', values: 0x120 }
      - { series: 'standfast_entries_carried_total{job="standfast", window="later", how="absent"}', values: 0x120 }
    promql_expr_test:
      - { eval_time: 2h, expr: ALERTS, exp_samples: [] }

  - name: each fault of the service fires its own alert
    interval: 1m
    input_series:
      - { series: 'up{job="standfast"}', values: 0x30 }
      - { series: 'standfast_degraded{job="standfast"}', values: 1x30 }
      - { series: 'standfast_ledger_errors_total{job="standfast"}', values: 0+1x30 }
      - { series: 'standfast_added_latency_seconds_bucket{job="standfast", le="0.25"}', values: 0+8x30 }
      - { series: 'standfast_added_latency_seconds_bucket{job="standfast", le="1"}', values: 0+10x30 }
      - { series: 'standfast_added_latency_seconds_bucket{job="standfast", le="+Inf"}', values: 0+10x30 }
    promql_expr_test:
      - eval_time: 30m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples:
          - { labels: '{alertname="StandfastDown"}', value: 1 }
          - { labels: '{alertname="StandfastNotRecording"}', value: 1 }
          - { labels: '{alertname="StandfastLedgerErrors"}', value: 1 }
          - { labels: '{alertname="StandfastSlow"}', value: 1 }
