image:
  # Build it from the Dockerfile, push it to your own registry, and name that here.
  repository: registry.invalid/earmark
  tag: ""
  pullSecrets: []

# A Secret whose entries are EARMARK_* variables: EARMARK_API_KEY, and if wanted
# EARMARK_WEBHOOK_SECRET and EARMARK_TWILIO_AUTH_TOKEN.
secretName: earmark

# Any other EARMARK_* variables.
env:
  EARMARK_LABEL_TAGS: carrier

replicas: 2
# How long calls may go on after a pod is told to stop.
drainSeconds: 600

# One replica uses one core. There is no CPU limit, since throttling would delay live scores.
resources:
  requests: {cpu: "1", memory: 512Mi}
  limits: {memory: 2Gi}

gpu:
  # Needs the image built with --target cuda.
  enabled: false

autoscaling:
  # Needs an adapter, such as prometheus-adapter, that serves earmark_active_streams.
  enabled: false
  minReplicas: 2
  maxReplicas: 20
  callsPerReplica: 80

disruptionBudget:
  enabled: true
  maxUnavailable: 1

serviceMonitor:
  enabled: false
  labels: {}
  # The Secret's entry that Prometheus sends. It must hold exactly one of the keys.
  keyEntry: EARMARK_API_KEY

nodeSelector: {}
tolerations: []
