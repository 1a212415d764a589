# An autoscaler that OLM installed. Its ClusterServiceVersion, account and Service are gone.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1beta1.external.metrics.k8s.io
  labels: {olm.owner: scaler.v2.1.0, olm.owner.kind: ClusterServiceVersion, olm.owner.namespace: operators}
spec:
  group: external.metrics.k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {name: scaler, namespace: operators}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: scaler-auth-reader
  namespace: kube-system
  labels: {olm.owner: scaler.v2.1.0, olm.owner.kind: ClusterServiceVersion, olm.owner.namespace: operators}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects: [{kind: ServiceAccount, name: scaler, namespace: operators}]
---
apiVersion: v1
kind: Endpoints
metadata: {name: scaler-leader, namespace: operators}
subsets: [{addresses: [{ip: 192.0.2.10}], ports: [{port: 6443}]}]
---
# A policy engine that was removed by deleting its namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: policy}
webhooks:
  - name: policy.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {name: webhook, namespace: policy}}
    rules: [{operations: [CREATE], apiGroups: [networking.k8s.io], apiVersions: [v1], resources: [ingresses]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: policy-manager}
rules: [{apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: policy-manager}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: policy-manager}
subjects: [{kind: ServiceAccount, name: manager, namespace: policy}]
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: policy-leader, namespace: kube-system}
spec:
  holderIdentity: policy-manager-7d9c6b5f48-k2x4q_3f6c1d2e-8a47-4b90-a1c5-72e0d94b6f13
  leaseDurationSeconds: 15
  renewTime: "2026-03-02T09:14:07.000000Z"
---
# Nothing refers to this one either, but that is no evidence.
apiVersion: v1
kind: ConfigMap
metadata: {name: feature-flags, namespace: shop}
data: {checkout: new}
