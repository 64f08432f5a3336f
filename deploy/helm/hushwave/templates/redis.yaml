{{- if include "hushwave.bundledRedis" . }}
{{- $this := list . "redis" }}
{{- $redis := .Values.redis }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "hushwave.metadata" $this | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ include "hushwave.name" $this }}
  selector:
    matchLabels:
      {{- include "hushwave.selector" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "hushwave.selector" $this | nindent 8 }}
    spec:
      {{- include "hushwave.pod" . | nindent 6 }}
      containers:
        - name: redis
          image: {{ $redis.image | quote }}
          command:
            - redis-server
            {{- $settings := list
              "--bind" "0.0.0.0" "--dir" "/data" "--requirepass" "$(HUSHWAVE_REDIS_PASSWORD)"
              "--appendonly" "yes" "--appendfsync" "always" "--save" ""
              "--maxmemory" $redis.maxMemory "--maxmemory-policy" "noeviction"
              "--client-output-buffer-limit" "pubsub 256mb 0 0" }}
            {{- $listening := list "--port" "6379" }}
            {{- if $redis.tlsSecret }}
            {{- $listening = list
              "--port" "0" "--tls-port" "6379" "--tls-auth-clients" "no"
              "--tls-cert-file" "/etc/redis/tls.crt" "--tls-key-file" "/etc/redis/tls.key" }}
            {{- end }}
            {{- concat $settings $listening | toYaml | nindent 12 }}
          env:
            {{- include "hushwave.redisPassword" . | nindent 12 }}
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: redis}
            periodSeconds: 2
          {{- include "hushwave.container" . | nindent 10 }}
          resources: {{ toJson $redis.resources }}
          volumeMounts:
            - {name: data, mountPath: /data}
            {{- if $redis.tlsSecret }}
            - {name: tls, mountPath: /etc/redis, readOnly: true}
            {{- end }}
      {{- if or $redis.tlsSecret (not $redis.persistence.enabled) }}
      volumes:
        {{- with $redis.tlsSecret }}
        - name: tls
          secret:
            secretName: {{ . | quote }}
            defaultMode: 0440
            items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
        {{- end }}
        {{- if not $redis.persistence.enabled }}
        - {name: data, emptyDir: {}}
        {{- end }}
      {{- end }}
  {{- if $redis.persistence.enabled }}
  {{- include "hushwave.claim" $redis.persistence | nindent 2 }}
  {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "hushwave.metadata" $this | nindent 2 }}
spec:
  selector:
    {{- include "hushwave.selector" $this | nindent 4 }}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
{{- if not $redis.passwordSecret }}
{{- $existing := lookup "v1" "Secret" .Release.Namespace (include "hushwave.name" $this) }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "hushwave.metadata" $this | nindent 2 }}
data:
  password: {{ dig "data" "password" (randAlphaNum 32 | b64enc) $existing | quote }}
{{- end }}
{{- end }}
