apiVersion: v2
name: leftovers
description: Reports, and optionally removes, what Kubernetes operators leave behind.
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.25.0-0"
