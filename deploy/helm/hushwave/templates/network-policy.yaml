{{- if .Values.networkPolicy.enabled }}
{{- range $component := list "coordinator" "registrar" "redis" }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "hushwave.metadata" (list $ $component) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "hushwave.selector" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- if eq $component "redis" }}
    - ports: [{port: redis}]
      from:
        - podSelector:
            matchLabels:
              {{- include "hushwave.selector" (list $ "coordinator") | nindent 14 }}
    {{- else }}
    - ports: [{port: members}]
    - ports: [{port: status}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ $.Values.networkPolicy.monitoringNamespace | quote }}}
        - podSelector:
            matchLabels:
              {{- include "hushwave.selector" (list $ "test") | nindent 14 }}
    {{- end }}
  {{- if eq $component "coordinator" }}
  egress: # the registrar and Redis call nobody
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to:
        - podSelector:
            matchLabels:
              {{- include "hushwave.selector" (list $ "registrar") | nindent 14 }}
        - podSelector:
            matchLabels:
              {{- include "hushwave.selector" (list $ "redis") | nindent 14 }}
      ports: [{port: 7444}, {port: 6379}]
    {{- if not $.Values.registrar.enabled }}
    - ports: [{port: {{ include "hushwave.port" $.Values.registrar.address }}}, {port: 7444}]
    {{- end }}
    {{- with $.Values.redis.url }}
    - ports: [{port: {{ regexFind ":[0-9]+$" (urlParse .).host | trimPrefix ":" | default 6379 }}}]
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
