apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "leftovers.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "leftovers.clusterName" . }}
  labels:
    {{- include "leftovers.labels" . | nindent 4 }}
rules:
  # Any kind may hold a user or an owner. A get on * would also open nodes/proxy and pods/exec.
  - {apiGroups: ["*"], resources: ["*"], verbs: [list, watch]}
  - {apiGroups: [""], resources: [namespaces, secrets], verbs: [get]}
  {{- if eq .Values.mode "clean" }}
  # The kinds that can be certain.
  - {apiGroups: [""], resources: [configmaps, endpoints, secrets], verbs: [get, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, delete]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, delete]}
  - {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [get, delete]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, clusterroles, rolebindings, roles]
    verbs: [get, delete]
  - {apiGroups: [""], resources: [events], verbs: [create]}
  {{- end }}
  {{- range .Values.extraRules }}
  - {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "leftovers.clusterName" . }}
  labels:
    {{- include "leftovers.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "leftovers.clusterName" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "leftovers.name" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- if eq .Values.mode "clean" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "leftovers.metadata" . | nindent 2 }}
rules:
  # The backups.
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  # The Lease, and finding the Deployment that is to own it.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [leftovers], verbs: [update, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "leftovers.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "leftovers.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "leftovers.name" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
