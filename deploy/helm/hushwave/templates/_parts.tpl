{{/* Templates that take a list get the chart's context first, and then the component's name. */}}

{{- define "hushwave.name" -}}
{{ (index . 0).Release.Name | trunc 40 | trimSuffix "-" }}-{{ index . 1 }}
{{- end }}

{{- define "hushwave.selector" -}}
app.kubernetes.io/name: hushwave
app.kubernetes.io/instance: {{ (index . 0).Release.Name | quote }}
app.kubernetes.io/component: {{ index . 1 }}
{{- end }}

{{- define "hushwave.metadata" -}}
name: {{ include "hushwave.name" . }}
labels:
  {{- include "hushwave.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ (index . 0).Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ (index . 0).Release.Service }}
{{- end }}

{{- define "hushwave.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "hushwave.port" -}}
{{ splitList ":" . | last }}
{{- end }}

{{- define "hushwave.bundledRedis" -}}
{{ if and .Values.coordinator.replicas (not .Values.redis.url) }}true{{ end }}
{{- end }}

{{- define "hushwave.redisPassword" -}}
- name: HUSHWAVE_REDIS_PASSWORD
  valueFrom:
    secretKeyRef:
      name: {{ .Values.redis.passwordSecret | default (include "hushwave.name" (list . "redis")) }}
      key: password
{{- end }}

{{- define "hushwave.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "hushwave.container" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* The kubelet has no client certificate, so probes go to the plain status port. */}}
{{- define "hushwave.probes" -}}
startupProbe:
  httpGet: {path: /healthz, port: status}
  periodSeconds: 2
  failureThreshold: 60
livenessProbe:
  httpGet: {path: /healthz, port: status}
  timeoutSeconds: 5
readinessProbe:
  httpGet: {path: /readyz, port: status}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 2
{{- end }}

{{- define "hushwave.scraping" -}}
prometheus.io/scrape: "true"
prometheus.io/port: "9090"
{{- end }}

{{- define "hushwave.claim" -}}
volumeClaimTemplates:
  - metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      {{- with .storageClass }}
      storageClassName: {{ . | quote }}
      {{- end }}
      resources:
        requests: {storage: {{ .size }}}
{{- end }}

{{/* Plain TCP to the members' port. The status port is never on it. */}}
{{- define "hushwave.publicService" -}}
{{- $server := get (index . 0).Values (index . 1) -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "hushwave.metadata" . | nindent 2 }}
  annotations: {{ toJson $server.service.annotations }}
spec:
  type: {{ $server.service.type }}
  selector:
    {{- include "hushwave.selector" . | nindent 4 }}
  ports:
    - {name: tls, port: {{ include "hushwave.port" $server.address }}, targetPort: members}
{{- end }}
