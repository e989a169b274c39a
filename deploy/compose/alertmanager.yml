# Alerts show in Alertmanager's own page. Give the receiver an integration to have them sent on.
route:
  receiver: default
  group_by: [alertname, cluster]
receivers:
  - name: default
