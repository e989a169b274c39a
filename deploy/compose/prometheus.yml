global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files:
  - drover/rules.yml
scrape_configs:
  - job_name: drover
    static_configs:
      - targets: ['drover:7800']
alerting:
  alertmanagers:
    - static_configs:
        - targets: ['alertmanager:9093']
