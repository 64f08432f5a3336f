{{- $monitoring := .Values.monitoring }}
{{- if $monitoring.enabled }}
{{- $this := list . "monitoring" }}
{{- /* A ServiceMonitor's targets get their Service's name as their job. */}}
{{- $coordinator := printf "namespace='%s',job='%s'" .Release.Namespace (include "hushwave.name" (list . "status")) }}
{{- $registrar := printf "namespace='%s',job='%s'" .Release.Namespace (include "hushwave.name" (list . "registrar-status")) }}
{{- /* Homes renew with two thirds of a certificate's life left, so one with a third left is failing to. */}}
{{- $ending := mulf .Values.registrar.certificateDays 28800 | int | toString }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "hushwave.metadata" $this | nindent 2 }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: hushwave
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [status, registrar-status]}
  endpoints:
    - {port: http, path: /metrics, interval: 30s}
{{- if .Values.registrar.enabled }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "hushwave.metadata" (list . "registrar-status") | nindent 2 }}
spec:
  selector:
    {{- include "hushwave.selector" (list . "registrar") | nindent 4 }}
  ports:
    - {name: http, port: 9090, targetPort: status}
{{- end }}
{{- if .Values.coordinator.replicas }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "hushwave.metadata" $this | nindent 2 }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- .Files.Get "monitoring/alerts.yaml" | replace "COORDINATOR" $coordinator | replace "REGISTRAR" $registrar | replace "ENDING_SECONDS" $ending | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "hushwave.metadata" (list . "dashboard") | nindent 2 }}
    grafana_dashboard: "1"
data:
  {{ .Release.Namespace }}-{{ .Release.Name }}.json: |
    {{- .Files.Get "monitoring/dashboard.json" | replace "COORDINATOR" $coordinator | replace "RELEASE" (printf "%s/%s" .Release.Namespace .Release.Name) | nindent 4 }}
{{- end }}
{{- end }}
