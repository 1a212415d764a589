{{- if (.Values.report).enabled }}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ printf "%s-report" (include "leftovers.name" . | trunc 45 | trimSuffix "-") }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "leftovers.labels" . | nindent 4 }}
spec:
  schedule: {{ .Values.report.schedule | quote }}
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 7
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 3600
      template:
        metadata:
          # Not the controller's labels, by which its Service would select these Pods.
          labels: {app.kubernetes.io/name: leftovers-report}
        spec:
          restartPolicy: Never
          serviceAccountName: {{ include "leftovers.name" . }}
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: report
              image: {{ include "leftovers.image" . | quote }}
              imagePullPolicy: {{ .Values.image.pullPolicy }}
              args:
                - scan
                - {{ printf "--output=%s" .Values.report.output | quote }}
                - --min-age={{ .Values.minAge }}
                - --config=/etc/leftovers/config.yaml
                {{- if .Values.baseline }}
                - --baseline=/etc/leftovers/baseline.yaml
                {{- end }}
                {{- range .Values.report.extraArgs }}
                - {{ quote . }}
                {{- end }}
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
          {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
          {{- with index $.Values $field }}
          {{ $field }}: {{ toJson . }}
          {{- end }}
          {{- end }}
{{- end }}
