# The chart fills in the words in capitals.
groups:
  - name: hushwave
    rules:
      - alert: HushwaveReplicaDown
        expr: >-
          up{COORDINATOR} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The replica {{ $labels.instance }} does not answer."
          description: "Read its pod's events and log."
      - alert: HushwaveCoordinatorDown
        expr: >-
          absent(up{COORDINATOR} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No replica answers, so no provider gets an answer."
          description: "A replica needs the registrar and Redis to start. Check both."
      - alert: HushwaveRegistrarDown
        expr: >-
          up{REGISTRAR} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Nobody can join, renew or be revoked, and no replica can start."
          description: "Read the registrar's log."
      - alert: HushwaveNoLeader
        expr: >-
          sum(hushwave_leader{COORDINATOR}) != 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Training does not have exactly one leader."
          description: "Check that Redis runs and is not full."
      - alert: HushwaveRedisFull
        expr: >-
          max(hushwave_redis_full{COORDINATOR}) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Redis is full, so training and pairing wait."
          description: "Raise redis.maxMemory."
      - alert: HushwaveCallsFail
        expr: >-
          sum(rate(hushwave_calls_total{COORDINATOR,method!="Connect",status=~"UNAVAILABLE|DEADLINE_EXCEEDED|INTERNAL"}[10m]))
          / sum(rate(hushwave_calls_total{COORDINATOR,method!="Connect"}[10m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over a tenth of the calls fail."
          description: "Look for homes that are offline, then at Redis."
      - alert: HushwaveHomesLost
        expr: >-
          max(hushwave_homes_online{COORDINATOR}) < 0.8 * max(max_over_time(hushwave_homes_online{COORDINATOR}[1h]))
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Over a fifth of the homes have gone within the hour."
          description: "Check the load balancer and the public name."
      - alert: HushwaveHomeOffline
        expr: >-
          time() - max by (home) (hushwave_home_offline_since_timestamp_seconds{COORDINATOR}) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The home {{ $labels.home }} has been offline for over an hour."
          description: "Ask the household to check its power and network, or revoke it if it is gone."
      - alert: HushwaveHomeUnwell
        expr: >-
          max by (home, problem) (hushwave_home_problem{COORDINATOR}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The home {{ $labels.home }} tells of a problem: {{ $labels.problem }}."
          description: "Ask the household to open its page, or to run hushwave doctor."
      - alert: HushwaveCertificateEnding
        expr: >-
          max by (home) (hushwave_home_certificate_expiry_timestamp_seconds{COORDINATOR}) - time() < ENDING_SECONDS
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The home {{ $labels.home }} is not renewing its certificate."
          description: "It must reach the registrar, and run a release after 0.1.0."
      - alert: HushwaveRoundsFail
        expr: >-
          sum(increase(hushwave_rounds_total{COORDINATOR,outcome="failed"}[1h])) > 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Rounds of training keep failing."
          description: "hushwave operator training says why."
      - alert: HushwaveRunHalted
        expr: >-
          max by (family) (hushwave_run_halted{COORDINATOR}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Failed rounds have halted the run of the family {{ $labels.family }}."
          description: "Read the leader's log, then pause and resume training."
