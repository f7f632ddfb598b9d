{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- $labels := dict "labels" .Values.serviceMonitor.labels }}
  {{- merge (include "hookstep.metadata" . | fromYaml) $labels | toYaml | nindent 2 }}
spec:
  # The job is then named hookstep, as deploy/alerts.yml expects.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "hookstep.selector" . | nindent 6 }}
  endpoints:
    - port: api
      scheme: {{ include "hookstep.scheme" . }}
      path: {{ print (include "hookstep.prefix" .) "/metrics" | quote }}
      interval: {{ quote .Values.serviceMonitor.interval }}
      authorization:
        credentials: { name: {{ quote .Values.secret.name }}, key: metrics-key }
      {{- if .Values.tls.secretName }}
      tlsConfig:
        {{- merge (dict) (.Values.serviceMonitor.tlsConfig | default dict) (dict "serverName" (include "hookstep.host" .)) | toYaml | nindent 8 }}
      {{- end }}
{{- end }}
