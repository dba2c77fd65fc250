# A whole Prometheus configuration for one trackd on the same host.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files:
  - alerts.yml
scrape_configs:
  - job_name: trackd    # the alert TrackdDown goes by this name
    static_configs:
      - targets: ["127.0.0.1:9730"]
