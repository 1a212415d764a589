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
