# One release of an application whose configuration kustomize names after its content.
apiVersion: v1
kind: ConfigMap
metadata: {name: web-config-SUFFIX, namespace: shop}
data: {version: "REVISION"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  strategy: {type: Recreate}
  template:
    metadata: {labels: {app: web, revision: "REVISION"}}
    spec:
      containers: [{name: web, image: example.com/web:REVISION}]
      volumes: [{name: config, configMap: {name: web-config-SUFFIX}}]
