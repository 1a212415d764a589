apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "leftovers.metadata" . | nindent 2 }}
data:
  config.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
