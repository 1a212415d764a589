apiVersion: v1
kind: Service
metadata:
  {{- include "leftovers.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "leftovers.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.port }}, targetPort: http}
