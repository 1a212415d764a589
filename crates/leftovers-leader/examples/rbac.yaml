# The least that serve.rs needs. Kubernetes cannot limit `create` to a name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: example-leader}
rules:
  # The election.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [example], verbs: [get, watch, update, patch, delete]}
  # `serve`. In its place, `serve_declared` needs only `get` and `patch` on the Endpoints.
  - {apiGroups: [""], resources: [endpoints], verbs: [create]}
  - {apiGroups: [""], resources: [endpoints], resourceNames: [example], verbs: [get, update, delete]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [create]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], resourceNames: [example-leader], verbs: [get, update, delete]}
  # `workload_of`.
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [get]}
