# The survival objective: after a session's first window, turns carry 99.9% of the entries in force, over 30 days.
# The two survival alerts fire when that budget is being spent 14.4 and 3 times too fast. Each also looks at a
# short span, so that it ends soon after the losses do.
groups:
  - name: standfast-survival
    rules:
      - record: job:standfast_entries_absent:ratio_rate5m
        expr: |
          sum by (job) (rate(standfast_entries_carried_total{window="later", how="absent"}[5m]))
          / sum by (job) (rate(standfast_entries_carried_total{window="later"}[5m]))
      - record: job:standfast_entries_absent:ratio_rate1h
        expr: |
          sum by (job) (rate(standfast_entries_carried_total{window="later", how="absent"}[1h]))
          / sum by (job) (rate(standfast_entries_carried_total{window="later"}[1h]))
      - record: job:standfast_entries_absent:ratio_rate1d
        expr: |
          sum by (job) (rate(standfast_entries_carried_total{window="later", how="absent"}[1d]))
          / sum by (job) (rate(standfast_entries_carried_total{window="later"}[1d]))

      - alert: StandfastSurvivalFalling
        expr: |
          job:standfast_entries_absent:ratio_rate1h > 14.4 * 0.001
          and job:standfast_entries_absent:ratio_rate5m > 14.4 * 0.001
        for: 2m
        labels:
          severity: page
        annotations:
          summary: Requirements are being lost after compaction. `standfast diagnose SESSION` says why.
      - alert: StandfastSurvivalEroding
        expr: |
          job:standfast_entries_absent:ratio_rate1d > 3 * 0.001
          and job:standfast_entries_absent:ratio_rate1h > 3 * 0.001
        for: 15m
        labels:
          severity: ticket
        annotations:
          summary: At this rate the survival objective will be missed. `standfast report` shows the figures.

  # The ratio knows only recorded requests. These cover the times when it is blind.
  - name: standfast-service
    rules:
      - alert: StandfastDown
        expr: up{job="standfast"} == 0 or absent(up{job="standfast"})
        for: 2m
        labels:
          severity: page
        annotations:
          summary: standfast cannot be scraped. Check the service, its database and the scraper's token.
      - alert: StandfastNotRecording
        expr: standfast_degraded == 1
        for: 1m
        labels:
          severity: page
        annotations:
          summary: Requests go unrecorded and get no new pins. The log names the cause.
      - alert: StandfastLedgerErrors
        expr: increase(standfast_ledger_errors_total[30m]) > 5
        labels:
          severity: ticket
        annotations:
          summary: The ledger keeps failing for short spells. The log names the cause.
      - alert: StandfastSlow
        expr: |
          histogram_quantile(0.95, sum by (job, instance, le) (rate(standfast_added_latency_seconds_bucket[10m])))
          > 0.25
        for: 15m
        labels:
          severity: ticket
        annotations:
          summary: One request in twenty is held for over 250 ms. Check the database and the machine's load.
