{{- /* An upgrade with --reuse-values does not have this value. */}}
{{- with .Values.dashboard }}
{{- if .enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "leftovers.name" $ }}-dashboard
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "leftovers.labels" $ | nindent 4 }}
    {{- with .labels | default (dict "grafana_dashboard" "1") }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
data:
  leftovers.json: {{ $.Files.Get "dashboard.json" | quote }}
{{- end }}
{{- end }}
