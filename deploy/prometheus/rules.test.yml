# promtool test rules rules.test.yml
rule_files: [rules.yml]
tests:
  - name: Drover is down only when no replica can read Redis
    interval: 1m
    input_series:
      - { series: 'drover_store_up{instance="a"}', values: 0x20 }
      - { series: 'drover_store_up{instance="b"}', values: 1x9 stale }
    alert_rule_test:
      - { eval_time: 9m, alertname: DroverDown }
      - eval_time: 13m
        alertname: DroverDown
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: No replica of Drover is running with access to Redis. }

  - name: a sink that keeps failing is reported, and one that failed once is not
    interval: 1m
    input_series:
      - { series: 'drover_alert_deliveries_total{sink="slack",outcome="failed"}', values: 0+1x20 }
      - { series: 'drover_alert_deliveries_total{sink="webhook",outcome="failed"}', values: 0 1x20 }
    alert_rule_test:
      - eval_time: 12m
        alertname: DroverAlertsUndelivered
        exp_alerts:
          - exp_labels: { severity: warning, sink: slack }
            exp_annotations: { summary: Drover cannot deliver alerts to its slack. }

  - name: server errors count as failures, and writes that lost a race do not
    interval: 1m
    input_series:
      - { series: 'drover_kube_requests_total{cluster="eu",code="200"}', values: 0+40x20 }
      - { series: 'drover_kube_requests_total{cluster="eu",code="500"}', values: 0+20x20 }
      - { series: 'drover_kube_requests_total{cluster="us",code="422"}', values: 0+20x20 }
    alert_rule_test:
      - eval_time: 15m
        alertname: DroverKubeRequestsFailing
        exp_alerts:
          - exp_labels: { severity: warning, cluster: eu }
            exp_annotations: { summary: More than a tenth of Drover's requests to eu fail. }

  - name: a queue that drains between bursts is no backlog
    interval: 1m
    input_series:
      - { series: 'drover_queue_depth{cluster="eu"}', values: 500x20 }
      - { series: 'drover_queue_depth{cluster="us"}', values: 500x9 0 500x10 }
    alert_rule_test:
      - eval_time: 18m
        alertname: DroverQueueBacklog
        exp_alerts:
          - exp_labels: { severity: warning, cluster: eu }
            exp_annotations: { summary: The queue of eu has held over 100 jobs for 15 minutes. }

  - name: replicas that report the same alerts raise one
    interval: 1m
    input_series:
      - {
          series: 'drover_alerts_firing{instance="a",alert="NodeDegraded",severity="warning"}',
          values: 0 2 0,
        }
      - {
          series: 'drover_alerts_firing{instance="b",alert="NodeDegraded",severity="warning"}',
          values: 0 2 0,
        }
    alert_rule_test:
      - eval_time: 1m
        alertname: DroverFleetAlert
        exp_alerts:
          - exp_labels: { severity: warning, alert: NodeDegraded }
            exp_annotations: { summary: '2 of NodeDegraded firing. "drover alerts" lists them.' }
      - { eval_time: 2m, alertname: DroverFleetAlert }
