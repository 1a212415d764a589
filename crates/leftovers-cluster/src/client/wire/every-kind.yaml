# An object of each kind that is read as protobuf, with fields of every shape. Kubernetes adds the other kinds.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: settings-hhkmfcgk2k, namespace: apps, labels: {empty: ""}, annotations: {note: "é <see> other"}}
  data: {empty: "", plain: "a & b", app.yaml: "secret: login"}
  binaryData: {blob: AAECAw==, none: ""}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: held
    namespace: apps
    finalizers: [example.com/hold]
    annotations:
      control-plane.alpha.kubernetes.io/leader: '{"holderIdentity":"a","leaseDurationSeconds":15,"renewTime":"2020-01-01T00:00:00Z"}'
- {apiVersion: v1, kind: Secret, metadata: {name: login-hhkmfcgk2k, namespace: apps}, stringData: {password: none}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: runner, namespace: apps}, imagePullSecrets: [{name: pull}], secrets: [{name: token}]}
- {apiVersion: v1, kind: Node, metadata: {name: one}, spec: {podCIDRs: [10.1.0.0/24], podCIDR: 10.1.0.0/24}}
- apiVersion: v1
  kind: Service
  metadata: {name: web, namespace: apps}
  spec: {type: LoadBalancer, selector: {app: web}, ports: [{name: a, port: 80, targetPort: http}, {name: b, port: 81, targetPort: 8081}]}
- apiVersion: v1
  kind: Endpoints
  metadata: {name: leader, namespace: apps}
  subsets:
  - addresses: [{ip: 10.1.0.7, targetRef: {kind: Pod, name: bare}}]
    notReadyAddresses: [{ip: 10.1.0.8}]
    ports: [{port: 80}]
- apiVersion: discovery.k8s.io/v1
  kind: EndpointSlice
  metadata: {name: leader, namespace: apps, labels: {kubernetes.io/service-name: leader}}
  addressType: IPv4
  endpoints: [{addresses: [10.1.0.7], conditions: {ready: false}, targetRef: {kind: Pod, name: bare, namespace: other}}]
- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata: {name: lock, namespace: apps}
  spec: {holderIdentity: "", leaseDurationSeconds: 15, renewTime: "2020-01-01T00:00:00.123456Z", leaseTransitions: 0}
- apiVersion: v1
  kind: Pod
  metadata: {name: bare, namespace: apps}
  spec: &pod
    serviceAccountName: default
    imagePullSecrets: [{name: pull}]
    nodeSelector: {zone: north}
    securityContext: {supplementalGroups: [1, 2], runAsUser: 0}
    tolerations: [{operator: Exists}]
    initContainers: [{name: first, image: example.com/first:1, args: ["", "--from=settings"]}]
    containers:
    - name: main
      image: example.com/main:1
      env:
      - {name: EMPTY}
      - {name: A, valueFrom: {configMapKeyRef: {name: keyed, key: a, optional: false}}}
      - {name: B, valueFrom: {secretKeyRef: {name: keyed, key: b}}}
      - {name: C, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}
      envFrom: [{configMapRef: {name: whole}}, {secretRef: {name: whole}}]
      resources: {limits: {cpu: 500m, memory: 1Gi}}
      livenessProbe: {httpGet: {port: http, path: /healthz}}
      readinessProbe: {exec: {command: [check, probed]}}
      lifecycle: {preStop: {tcpSocket: {port: 80}}}
    volumes:
    - {name: a, configMap: {name: mounted}}
    - {name: b, secret: {secretName: mounted}}
    - {name: c, persistentVolumeClaim: {claimName: data}}
    - {name: d, projected: {sources: [{configMap: {name: projected}}, {secret: {name: projected}}]}}
    - {name: e, csi: {driver: example.com, nodePublishSecretRef: {name: driver}, volumeAttributes: {source: attribute}}}
    - {name: f, emptyDir: {}}
    - {name: g, glusterfs: {endpoints: leader, path: p}}
    - {name: h, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 1Gi}}}}}}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, namespace: apps}
  spec: {replicas: 0, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: *pod}}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: db, namespace: apps}
  spec:
    serviceName: web
    selector: {matchExpressions: [{key: app, operator: In, values: [db]}]}
    template: {metadata: {labels: {app: db}}, spec: *pod}
    volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: agent, namespace: apps}
  spec: {selector: {matchLabels: {app: agent}}, template: {metadata: {labels: {app: agent}}, spec: *pod}}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: once, namespace: apps}
  spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: main, image: example.com/main:1}]}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets, shortNames: [wg], categories: [parts]}
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig: {service: {namespace: apps, name: converter, path: /convert}}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns: [{name: size, type: number, jsonPath: .spec.labels}]
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [labels]
              x-kubernetes-validations: [{rule: self.labels > 0.0, message: see limits-guide}]
              properties:
                labels: {type: number, description: some prose, minimum: 0.5, nullable: true}
                settings: {type: string, default: default-settings, enum: [default-settings, other-settings]}
                data: {type: object, additionalProperties: true}
                options: {type: object, additionalProperties: {type: string, pattern: ^named-here$}}
                ports:
                  type: array
                  x-kubernetes-list-type: atomic
                  items: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
                volume:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  default: {configMap: {namespace: apps, name: held}}
