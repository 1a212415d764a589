# An operator that runs. Its upgrade applies all of this again, less what follows the mark.
apiVersion: v1
kind: ServiceAccount
metadata: {name: mill, namespace: mill, labels: {app.kubernetes.io/name: mill, app.kubernetes.io/version: VERSION}}
---
apiVersion: v1
kind: Service
metadata: {name: mill, namespace: mill, labels: {app.kubernetes.io/name: mill, app.kubernetes.io/version: VERSION}}
spec: {selector: {app.kubernetes.io/name: mill}, ports: [{port: 8080}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: mill, namespace: mill, labels: {app.kubernetes.io/name: mill, app.kubernetes.io/version: VERSION}}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: mill}}
  template:
    metadata: {labels: {app.kubernetes.io/name: mill}}
    spec: {serviceAccountName: mill, containers: [{name: main, image: "example.com/mill:VERSION"}]}
# DROPPED
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: mill-sweeper, namespace: mill, labels: {app.kubernetes.io/name: mill, app.kubernetes.io/version: VERSION}}
spec:
  schedule: "0 3 1 1 *"
  jobTemplate:
    spec:
      template:
        spec: {serviceAccountName: mill, restartPolicy: Never, containers: [{name: main, image: "example.com/sweeper:VERSION"}]}
