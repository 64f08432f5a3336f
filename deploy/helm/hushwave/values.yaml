# docs/operating.md goes from an empty cluster to the first answered query.

image:
  repository: hushwave # build deploy/Dockerfile, and push it where the cluster can pull it
  tag: "" # the chart's appVersion
  pullSecrets: []

coordinator:
  # HOST:PORT at which members reach it. It goes into its certificate and into invites, and sets the Service's port.
  address: ""
  replicas: 2 # 0 for a release that runs the registrar alone
  secret: hushwave-coordinator # holds coordinator.invite
  options: {} # of `hushwave coordinator`, such as {share: 0.25, oldest-version: 0.2.0}
  service:
    type: LoadBalancer # TLS must pass through it unopened
    annotations: {}
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 2Gi}

registrar:
  enabled: true # false if someone else runs it
  address: "" # as for the coordinator
  secret: hushwave-registrar # holds authority.json
  certificateDays: 30
  operatorsInvite: false # true lets operators make homes, and so fill a cohort with their own
  persistence: {size: 1Gi, storageClass: ""}
  service:
    type: LoadBalancer
    annotations: {}
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}

redis:
  url: "" # of your own Redis, as redis://HOST:PORT or rediss://HOST:PORT; empty runs the bundled one
  passwordSecret: "" # holds `password`; the bundled Redis gets a random one if this is empty
  tlsSecret: "" # holds ca.crt, and for the bundled Redis also tls.crt and tls.key
  image: redis:7.4-alpine
  maxMemory: 512mb
  persistence: {enabled: true, size: 4Gi, storageClass: ""}
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1536Mi}

networkPolicy:
  enabled: true
  monitoringNamespace: monitoring # may read /metrics

monitoring:
  enabled: false # a ServiceMonitor, alert rules and a Grafana dashboard; it needs the Prometheus Operator
  labels: {} # by which your Prometheus picks the first two, such as {release: kube-prometheus-stack}
