{{- if .Values.registrar.enabled }}
{{- $this := list . "registrar" }}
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
      annotations:
        {{- include "hushwave.scraping" . | nindent 8 }}
    spec:
      {{- include "hushwave.pod" . | nindent 6 }}
      containers:
        - name: registrar
          image: {{ include "hushwave.image" . | quote }}
          command:
            - hushwave
            - registrar
            - serve
            - --listen=0.0.0.0:7444
            - --status=0.0.0.0:9090
            - --certificate-days={{ .Values.registrar.certificateDays }}
            - {{ ternary "--operators-invite" "--no-operators-invite" .Values.registrar.operatorsInvite }}
          env: # so that `kubectl exec ... hushwave registrar invite` has them too
            - {name: HUSHWAVE_SECRET, value: /etc/hushwave/authority}
            - {name: HUSHWAVE_LEDGER, value: /var/lib/hushwave}
            - {name: HUSHWAVE_COORDINATOR_ADDRESS, value: {{ .Values.coordinator.address | quote }}}
            - {name: HUSHWAVE_REGISTRAR_ADDRESS, value: {{ .Values.registrar.address | quote }}}
          ports:
            - {name: members, containerPort: 7444}
            - {name: status, containerPort: 9090}
          {{- include "hushwave.probes" . | nindent 10 }}
          {{- include "hushwave.container" . | nindent 10 }}
          resources: {{ toJson .Values.registrar.resources }}
          volumeMounts:
            - {name: authority, mountPath: /etc/hushwave/authority, readOnly: true}
            - {name: data, mountPath: /var/lib/hushwave}
      volumes:
        - name: authority
          secret:
            secretName: {{ .Values.registrar.secret | quote }}
            defaultMode: 0440
            items: [{key: authority.json, path: authority.json}]
  {{- include "hushwave.claim" .Values.registrar.persistence | nindent 2 }}
---
{{ include "hushwave.publicService" $this }}
{{- end }}
