{{- define "drover.name" -}}
{{ ternary .Release.Name (printf "%s-drover" .Release.Name) (contains "drover" .Release.Name) }}
{{- end }}

{{- define "drover.selector" -}}
app.kubernetes.io/name: drover
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "drover.metadata" -}}
name: {{ include "drover.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "drover.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "drover.scheme" -}}
{{ if .Values.tlsSecret }}https{{ else }}http{{ end }}
{{- end }}
