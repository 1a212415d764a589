apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "leftovers.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "leftovers.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- range $name, $value := merge (include "leftovers.labels" . | fromYaml) (.Values.podLabels | default dict) }}
        {{ quote $name }}: {{ toString $value | quote }}
        {{- end }}
      annotations:
        # The configuration is read once, so a change of it must replace the Pods.
        checksum/config: {{ toYaml .Values.config | sha256sum | quote }}
        {{- with .Values.baseline }}
        checksum/baseline: {{ toYaml . | sha256sum | quote }}
        {{- end }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "leftovers.name" . }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: controller
          image: {{ include "leftovers.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - controller
            - --mode={{ .Values.mode }}
            - --grace={{ .Values.grace }}
            - --min-age={{ .Values.minAge }}
            - --config=/etc/leftovers/config.yaml
            {{- if .Values.baseline }}
            - --baseline=/etc/leftovers/baseline.yaml
            {{- end }}
            - --listen=:{{ .Values.port }}
            {{- if .Values.serveReport }}
            - --serve-report
            {{- end }}
            {{- if eq .Values.mode "clean" }}
            - --leader-namespace={{ .Release.Namespace }}
            - --pod=$(POD_NAME)
            - --backup-retention={{ .Values.backupRetention }}
            {{- if not (kindIs "invalid" .Values.maxDeletions) }}
            - --max-deletions={{ int .Values.maxDeletions }}
            {{- end }}
            {{- if .Values.removeFailClosedWebhooks }}
            - --remove-fail-closed-webhooks
            {{- end }}
            {{- end }}
            {{- with .Values.notifications.clusterName }}
            - {{ printf "--cluster-name=%s" . | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            {{- with .Values.notifications.secretName }}
            - name: LEFTOVERS_NOTIFY_URL
              valueFrom: {secretKeyRef: {name: {{ quote . }}, key: url}}
            {{- end }}
          ports:
            - {name: http, containerPort: {{ .Values.port }}}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: config, mountPath: /etc/leftovers, readOnly: true}
      volumes:
        - name: config
          configMap:
            name: {{ include "leftovers.name" . }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with index $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
