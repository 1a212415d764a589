{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "leftovers.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "leftovers.selector" . | nindent 6 }}
  endpoints:
    # The label `namespace` is the finding's, not the Pod's.
    - {port: http, path: /metrics, honorLabels: true}
{{- end }}
{{- if .Values.alerts.enabled }}
{{- $own := printf "{service=%q}" (include "leftovers.name" .) }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "leftovers.metadata" . | nindent 2 }}
    {{- with .Values.alerts.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    - name: leftovers
      rules:
        - alert: LeftoversBreakerTripped
          expr: max(leftovers_breaker_tripped{{ $own }}) > 0
          labels: {severity: warning}
          annotations:
            summary: More objects were to be removed than maxDeletions allows, so cleaning has stopped.
            description: >-
              Look at the findings, then run
              `kubectl annotate lease leftovers -n {{ .Release.Namespace }} --overwrite leftovers/reset-breaker=$(date +%s)`.
        - alert: LeftoversBlockRequests
          expr: max(leftovers_outages{{ trimSuffix "}" $own }},impact="blocks-requests"}) > 0
          for: 15m
          labels: {severity: critical}
          annotations:
            summary: A dead or broken webhook, policy or API makes the API server refuse requests. `kubectl leftovers scan` lists it first.
        - alert: LeftoversBlockWork
          expr: max by (impact) (leftovers_findings_by_impact{{ trimSuffix "}" $own }},impact=~"blocks-(deletion|scheduling)"}) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: A leftover holds up a deletion or a Pod. `kubectl leftovers scan` lists it first.
        - alert: LeftoversNamespaceStuck
          expr: time() - min by (namespace) (label_replace(leftovers_stuck_namespace_since_timestamp_seconds{{ $own }}, "namespace", "$1", "name", "(.+)")) > 1800
          labels: {severity: warning}
          annotations:
            summary: A namespace has been terminating for half an hour.
            description: "`kubectl leftovers unstick ns/{{ "{{ $labels.namespace }}" }} --dry-run` says why."
        - alert: LeftoversNoGoodSweep
          expr: absent(time() - max(leftovers_last_good_sweep_timestamp_seconds{{ $own }}) < 1800)
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: The whole cluster has not been judged for an hour. The controller is down, or cannot read some kinds.
        - alert: LeftoversBlindSpots
          expr: max(leftovers_blind_spots{{ $own }}) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: Some kinds cannot be read, so fewer findings are certain. The log names them.
        - alert: LeftoversFailing
          expr: >-
            sum(increase(leftovers_errors_total{{ $own }}[1h])) > 0
            or sum(increase(leftovers_actions_total{{ trimSuffix "}" $own }},outcome="failed"}[1h])) > 0
          labels: {severity: warning}
          annotations:
            summary: A removal, a backup or a warning failed within the last hour. The log says why.
        - alert: LeftoversRemain
          expr: max by (rule, namespace) (leftovers_findings{{ trimSuffix "}" $own }},confidence="certain"}) > 0
          for: 24h
          labels: {severity: info}
          annotations:
            summary: Certain leftovers have stayed for a day. `kubectl leftovers scan` lists them.
        {{- if eq .Values.mode "clean" }}
        - alert: LeftoversNoLeader
          expr: absent(leftovers_leader{{ $own }} == 1)
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: No replica leads, so nothing is cleaned.
        {{- end }}
{{- end }}
