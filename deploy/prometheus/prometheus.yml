# Merge this into your own configuration, with one target for each replica.
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: standfast
    scheme: https
    metrics_path: /_standfast/metrics
    authorization:
      # An auditor's token: standfast users add prometheus --role auditor
      credentials_file: standfast-token
    tls_config:
      ca_file: standfast-ca.pem
    static_configs:
      - targets: ["devbox.example.com:7878"]
