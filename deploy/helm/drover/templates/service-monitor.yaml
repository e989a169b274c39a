{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "drover.metadata" . | nindent 2 }}
    {{- range $key, $value := .Values.serviceMonitor.labels }}
    {{ $key }}: {{ $value | quote }}
    {{- end }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "drover.selector" . | nindent 6 }}
  endpoints:
    - {{ merge (dict) .Values.serviceMonitor.endpoint (dict "port" "api" "path" "/metrics" "scheme" (include "drover.scheme" .)) | toJson }}
{{- end }}
