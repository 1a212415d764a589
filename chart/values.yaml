# report only reads. clean also removes what has stayed certain for the grace period.
mode: report
grace: 10m
# An object written within this time is at most likely.
minAge: 10m
# Cleaning stops rather than remove more objects than this within an hour. null sets no limit.
maxDeletions: 100
# A dead webhook that fails closed may be a security gate, so by default it is only reported.
removeFailClosedWebhooks: false
backupRetention: 720h
# Serves /report.json and /report.html, which name objects to whoever can reach the Pod.
serveReport: false
# The content of a configuration file.
config: {}
# Accepted findings: `--set-file baseline=FILE`, or the content of such a file, as in `baseline: {accepted: [...]}`.
baseline:
extraArgs: []
# Further rights, in either mode. Calico's API server wants get on tiers.projectcalico.org before it lists policies.
# What config.removeUnattended covers needs delete on those kinds, and get on them and on all that they take along.
extraRules: []
notifications:
  # A Secret in the release's namespace whose key `url` is a Slack-compatible webhook.
  secretName: ""
  # What the messages call this cluster.
  clusterName: ""

image:
  # Name the image of a release here, or one that you built. See docs/guides/controller.md.
  repository: leftovers
  # The default is the chart's appVersion.
  tag: ""
  # sha256:…, which pins the image whatever the tag says.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 1
port: 8080
# Enough for about 20,000 objects, with a limit for 150,000. See docs/guides/controller.md.
resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 512Mi}
podAnnotations: {}
# The chart's own labels win over these.
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

# These two need the Prometheus operator.
serviceMonitor:
  enabled: false
  labels: {}
alerts:
  enabled: false
  labels: {}
# A ConfigMap with dashboard.json, labelled for the sidecar of Grafana's chart.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}

# A CronJob that runs `scan`. The report is the log of its Pod, and the last seven are kept.
report:
  enabled: false
  schedule: "0 3 * * *"
  # Any format of `scan -o`.
  output: markdown
  # Such as --namespace-selector=team=search.
  extraArgs: []
