{{- if .Values.coordinator.replicas }}
{{- $this := list . "coordinator" }}
{{- $redis := .Values.redis }}
{{- $bundled := printf "%s://%s:6379" (ternary "rediss" "redis" (ne $redis.tlsSecret "")) (include "hushwave.name" (list . "redis")) }}
{{- $url := $redis.url | default $bundled }}
{{- if and $redis.tlsSecret (not (hasPrefix "rediss:" $url)) }}
{{- fail "redis.tlsSecret is set, but redis.url does not use TLS. Start it with rediss://." }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "hushwave.metadata" $this | nindent 2 }}
spec:
  replicas: {{ .Values.coordinator.replicas }}
  minReadySeconds: 5
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "hushwave.selector" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "hushwave.selector" $this | nindent 8 }}
      annotations:
        {{- include "hushwave.scraping" . | nindent 8 }}
    spec:
      {{- include "hushwave.pod" . | nindent 6 }}
      terminationGracePeriodSeconds: 40
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "hushwave.selector" $this | nindent 14 }}
      containers:
        - name: coordinator
          image: {{ include "hushwave.image" . | quote }}
          command:
            - hushwave
            - coordinator
            - --invite-file=/etc/hushwave/invite/coordinator.invite
            - --listen=0.0.0.0:7443
            - --status=0.0.0.0:9090
            - --drain-delay=5
            - --redis-url={{ $url }}{{ if $redis.tlsSecret }}?ssl_ca_certs=/etc/hushwave/redis/ca.crt{{ end }}
            {{- if .Values.registrar.enabled }}
            - --registrar={{ include "hushwave.name" (list . "registrar") }}:{{ include "hushwave.port" .Values.registrar.address }}
            {{- else }}
            - --registrar={{ .Values.registrar.address }}
            {{- end }}
            {{- range $option, $value := .Values.coordinator.options }}
            - --{{ $option }}={{ toJson $value | trimAll "\"" }}
            {{- end }}
          {{- if or $redis.passwordSecret (not $redis.url) }}
          env:
            {{- include "hushwave.redisPassword" . | nindent 12 }}
          {{- end }}
          ports:
            - {name: members, containerPort: 7443}
            - {name: status, containerPort: 9090}
          {{- include "hushwave.probes" . | nindent 10 }}
          {{- include "hushwave.container" . | nindent 10 }}
          resources: {{ toJson .Values.coordinator.resources }}
          volumeMounts:
            - {name: invite, mountPath: /etc/hushwave/invite, readOnly: true}
            {{- if $redis.tlsSecret }}
            - {name: redis-ca, mountPath: /etc/hushwave/redis, readOnly: true}
            {{- end }}
      volumes:
        - name: invite
          secret:
            secretName: {{ .Values.coordinator.secret | quote }}
            defaultMode: 0440
            items: [{key: coordinator.invite, path: coordinator.invite}]
        {{- with $redis.tlsSecret }}
        - name: redis-ca
          secret:
            secretName: {{ . | quote }}
            items: [{key: ca.crt, path: ca.crt}]
        {{- end }}
---
{{ include "hushwave.publicService" $this }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "hushwave.metadata" (list . "status") | nindent 2 }}
spec:
  selector:
    {{- include "hushwave.selector" $this | nindent 4 }}
  ports:
    - {name: http, port: 9090, targetPort: status}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "hushwave.metadata" $this | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "hushwave.selector" $this | nindent 6 }}
{{- end }}
