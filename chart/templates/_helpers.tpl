{{- define "leftovers.name" -}}
{{ contains "leftovers" .Release.Name | ternary .Release.Name (printf "%s-leftovers" .Release.Name) | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* Releases of one name in two namespaces must not share a cluster-scoped object. */}}
{{- define "leftovers.clusterName" -}}
{{ include "leftovers.name" . }}:{{ .Release.Namespace }}
{{- end }}

{{- define "leftovers.selector" -}}
app.kubernetes.io/name: leftovers
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "leftovers.labels" -}}
{{ include "leftovers.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "leftovers.metadata" -}}
name: {{ include "leftovers.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "leftovers.labels" . | nindent 2 }}
{{- end }}

{{- define "leftovers.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ with .Values.image.digest }}@{{ . }}{{ end }}
{{- end }}
