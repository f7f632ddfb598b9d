{{- if eq .Values.engine "postgres" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "hookstep.metadata" . | nindent 2 }}
spec:
  replicas: {{ include "hookstep.replicas" . }}
  strategy:
    {{- if or .Values.maintenance (eq .Values.postgres.strategy "Recreate") }}
    type: Recreate
    {{- else }}
    type: RollingUpdate
    # No server stops until its successor is ready, so a release that cannot start takes nothing down.
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
    {{- end }}
  selector:
    matchLabels:
      {{- include "hookstep.selector" . | nindent 6 }}
  template:
    {{- include "hookstep.pod" . | nindent 4 }}
{{- end }}
