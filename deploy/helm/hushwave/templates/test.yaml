{{- if .Values.coordinator.replicas }}
# A replica is ready only once the registrar has certified it and it is connected to Redis.
apiVersion: v1
kind: Pod
metadata:
  {{- include "hushwave.metadata" (list . "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  {{- include "hushwave.pod" . | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: test
      image: {{ include "hushwave.image" . | quote }}
      command:
        - python
        - -c
        - import sys, urllib.request; print(urllib.request.urlopen(sys.argv[1], timeout=30).read().decode())
        - http://{{ include "hushwave.name" (list . "status") }}:9090/readyz
      {{- include "hushwave.container" . | nindent 6 }}
      resources:
        requests: {cpu: 10m, memory: 32Mi}
        limits: {memory: 64Mi}
{{- end }}
