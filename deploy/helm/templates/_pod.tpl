{{/* The pod, for both engines. */}}

{{- define "hookstep.probe" -}}
httpGet:
  path: {{ print (include "hookstep.prefix" .chart) .path | quote }}
  port: api
  scheme: {{ include "hookstep.scheme" .chart | upper }}
timeoutSeconds: 5
{{- end -}}

{{- define "hookstep.pod" -}}
metadata:
  labels:
    {{- merge (include "hookstep.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 4 }}
  {{- with .Values.podAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  # A Service named hookstep would otherwise set HOOKSTEP_PORT and others, which look like settings.
  enableServiceLinks: false
  automountServiceAccountToken: false
  {{- if .Values.maintenance }}
  # As the first process of a container, sleep ignores SIGTERM.
  terminationGracePeriodSeconds: 1
  {{- else }}
  # The drain delay, then the longest attempt (a webhook may allow itself 60 seconds), then time to record it.
  terminationGracePeriodSeconds: {{ add (include "hookstep.drainDelaySeconds" .) (max 60 .Values.deliveryTimeoutSeconds) 30 }}
  {{- end }}
  securityContext:
    {{- toYaml .Values.podSecurityContext | nindent 4 }}
  {{- with .Values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  {{- range $key, $value := pick .Values "affinity" "nodeSelector" "priorityClassName" "tolerations" }}
  {{- if $value }}
  {{- dict $key $value | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- if eq .Values.engine "postgres" }}
  topologySpreadConstraints:
    - topologyKey: kubernetes.io/hostname
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "hookstep.selector" . | nindent 10 }}
  {{- end }}
  containers:
    - name: hookstep
      image: {{ print .Values.image.repository ":" (.Values.image.tag | default .Chart.AppVersion) | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      {{- if .Values.maintenance }}
      command: [sleep, infinity]
      {{- else }}
      args: [serve]
      ports:
        - { name: api, containerPort: 8080 }
      startupProbe:
        {{- include "hookstep.probe" (dict "chart" . "path" "/healthz") | nindent 8 }}
        periodSeconds: 2
        failureThreshold: {{ div .Values.startupSeconds 2 }}
      # Not /readyz: a restart mends neither a database that is away nor a full disk.
      livenessProbe:
        {{- include "hookstep.probe" (dict "chart" . "path" "/healthz") | nindent 8 }}
        periodSeconds: 10
        failureThreshold: 6
      readinessProbe:
        {{- include "hookstep.probe" (dict "chart" . "path" "/readyz") | nindent 8 }}
        periodSeconds: 5
        failureThreshold: 2
      {{- end }}
      env:
        {{- include "hookstep.env" . | nindent 8 }}
      # So that `kubectl describe` shows which setting was wrong.
      terminationMessagePolicy: FallbackToLogsOnError
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: { drop: [ALL] }
      resources:
        {{- toYaml .Values.resources | nindent 8 }}
      # No subPath, under which a renewed certificate would never arrive.
      volumeMounts:
        - { name: secrets, mountPath: /etc/hookstep/secrets, readOnly: true }
        {{- if .Values.tls.secretName }}
        - { name: tls, mountPath: /etc/hookstep/tls, readOnly: true }
        {{- end }}
        {{- if eq .Values.engine "sqlite" }}
        - { name: data, mountPath: /var/lib/hookstep }
        {{- end }}
        - { name: tmp, mountPath: /tmp }
        {{- with .Values.extraVolumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  # A Secret's files belong to root and to fsGroup, so their mode is 288, which is 0440.
  volumes:
    - name: secrets
      secret:
        secretName: {{ quote .Values.secret.name }}
        defaultMode: 288
        items:
          {{- range include "hookstep.secretKeys" . | fromJsonArray }}
          - { key: {{ . }}, path: {{ . }} }
          {{- end }}
    {{- with .Values.tls.secretName }}
    - name: tls
      secret:
        secretName: {{ quote . }}
        defaultMode: 288
    {{- end }}
    {{- if eq .Values.engine "sqlite" }}
    - name: data
      persistentVolumeClaim:
        claimName: {{ .Values.sqlite.existingClaim | default (include "hookstep.name" .) | quote }}
    {{- end }}
    - { name: tmp, emptyDir: {} }
    {{- with .Values.extraVolumes }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end -}}
