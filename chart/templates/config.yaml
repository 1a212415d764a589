apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "leftovers.metadata" . | nindent 2 }}
data:
  config.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
  {{- with .Values.baseline }}
  baseline.yaml: |
    {{- if kindIs "string" . }}
    {{- . | replace "\r" "" | trimPrefix "\ufeff" | trim | nindent 4 }}
    {{- else }}
    {{- merge (deepCopy .) (dict "apiVersion" "leftovers/v1" "kind" "Baseline") | toYaml | nindent 4 }}
    {{- end }}
  {{- end }}
